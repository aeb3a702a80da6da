package locomo

import _ "embed" // for the sample

//go:embed sample.json
var sampleJSON string

// Sample returns a small conversation in LoCoMo's format, with the sample_id
// "sample" and questions of all five categories. It is model-written and
// model-labelled, owes nothing to LoCoMo's text, and is there to show the
// program at work: scores on it mean little.
func Sample() []byte { return []byte(sampleJSON) }
