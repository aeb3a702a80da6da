// Package redact takes secrets out of what is printed or recorded.
package redact

import "net/url"

// URL returns a base URL without the parts that can hold a secret: the
// user name, the password and every query parameter but api-version.
func URL(baseURL string) string {
	u, err := url.Parse(baseURL)
	if baseURL != "" && (err != nil || u.Host == "") {
		return "(not a URL)"
	}
	public := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if version := u.Query().Get("api-version"); version != "" {
		public.RawQuery = url.Values{"api-version": {version}}.Encode()
	}
	return public.String()
}
