//go:build !amd64 || purego

package kernel

func fastest() primitives { return portable }
