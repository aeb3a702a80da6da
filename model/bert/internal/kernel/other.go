//go:build !(amd64 || arm64) || purego

package kernel

func fastest() primitives { return portable }
