package gemini

import (
	"net/http"

	"google.golang.org/grpc/resolver"

	"github.com/evimem-go/evimem/model/internal/remote"
)

// Whatever HTTP client it is given, the SDK also dials its endpoint over gRPC,
// at once and for good, for a feature that we do not use. So its endpoint has a
// scheme that resolves to no address, and transport supplies the real one.
const nowhereScheme = "evimem-nowhere"

func init() { resolver.Register(nowhere{}) }

type nowhere struct{}

func (nowhere) Scheme() string                        { return nowhereScheme }
func (nowhere) ResolveNow(resolver.ResolveNowOptions) {}
func (nowhere) Close()                                {}

func (n nowhere) Build(resolver.Target, resolver.ClientConn, resolver.BuildOptions) (resolver.Resolver, error) {
	return n, nil
}

type transport struct{ remote *remote.Client }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	target := *t.remote.Base
	target.Path += req.URL.Path
	target.RawQuery = req.URL.RawQuery
	req = req.Clone(req.Context())
	req.URL = &target
	return t.remote.RoundTrip(req)
}
