package catalog

import (
	"context"
	"os"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/external"
)

var externalEntry = entry{
	remote:   true,
	defaults: func(s *Settings) { s.External = external.Default() },
	config:   func(s *Settings) config { return s.External },
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return external.Open(ctx, path, external.Options{
			Options: w.base, Config: w.External,
			Key: os.Getenv(external.KeyVariable), Timeout: time.Duration(w.Timeout * float64(time.Second)),
		})
	},
}
