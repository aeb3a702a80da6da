// Package catalog turns names into things: it holds the settings, and assembles
// from them the data, the models and the memory system. It is the only package
// that knows the providers.
//
// The files follow that order:
//
//   - settings*: [Settings], from flags and files; sweep makes variants of them
//   - plan*: a [Plan], which has settled the provider and model of every role
//   - data, models*: the samples, and the [Models] that a plan names
//   - systems, system_*: the table of memory systems, and each one's entry
//   - lacemem*, shelf: the files that LaceMem and the other systems keep for a benchmark
//   - strategy, prompts, assemble: a [System] that is ready for questions
//   - own*: a user's own memory
//   - estimate*: what a run would cost
package catalog
