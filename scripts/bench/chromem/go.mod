module github.com/evimem-go/evimem/scripts/bench/chromem

go 1.26.0

require (
	github.com/evimem-go/evimem v0.0.0
	github.com/philippgille/chromem-go v0.7.0
)

replace github.com/evimem-go/evimem => ../../..
