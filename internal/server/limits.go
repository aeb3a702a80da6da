package server

import "time"

// The limits that a flag can change.
const (
	DefaultMaxOpen = 64
	DefaultGrace   = 30 * time.Second
)

// The fixed limits, which docs/http.md lists.
const (
	maxBodyBytes     = 32 << 20 // after any gzip is undone
	maxHeaderBytes   = 1 << 20  // the URL included
	maxNesting       = 64
	maxValues        = 1_000_000 // in one body; a decoded value costs many times its text
	maxMessages      = 10_000
	maxMetadataBytes = 64 << 10
	maxIDBytes       = 512
	maxResults       = 1000
	maxInFlight      = 256

	headerTime = 10 * time.Second
	bodyTime   = 5 * time.Minute
	replyTime  = 5 * time.Minute
)
