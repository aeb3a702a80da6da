package server

import (
	_ "embed"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPI []byte

// document is the OpenAPI description of the routes.
var document = sync.OnceValues(func() (doc map[string]any, err error) {
	err = yaml.Unmarshal(openAPI, &doc)
	return doc, err
})
