#!/usr/bin/env bash
# Builds release archives of iris, builddb and precompute, and their SHA256SUMS.
# Arguments choose the targets, such as linux/arm64 or "host". DIST names the folder (default: dist).
# The version is the commit's tag, so tag first. Windows archives need zip.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# = 0 ]; then
	set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
fi
export CGO_ENABLED=${CGO_ENABLED:-0}
version=$(git describe --tags --always --dirty)
mkdir -p "${DIST:=dist}"
dist=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The programs hold other people's code, whose licences ask to be passed on.
licences() {
	{
		echo "Go $(go env GOROOT)"
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u
	} | while read -r module folder; do
		printf '\n======== %s\n\n' "$module"
		find "$folder/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
	done
}

archives=()
for target in "$@"; do
	if [ "$target" = host ]; then
		target=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
	fi
	export GOOS=${target%/*} GOARCH=${target#*/}
	name=evimem_${version}_${GOOS}_$GOARCH
	go build -trimpath -buildvcs=true -ldflags='-s -w' -o "$stage/$name/" ./cmd/...
	licences >"$stage/$name/THIRD_PARTY_LICENSES"
	git ls-files -z README.md CHANGELOG.md LICENSE docs | tar --null -T - -cf - | tar -C "$stage/$name" -xf -
	if [ "$GOOS" = windows ]; then
		archive=$name.zip
		(cd "$stage" && zip -qr "$archive" "$name")
	else
		archive=$name.tar.gz
		tar -C "$stage" -czf "$stage/$archive" "$name"
	fi
	mv "$stage/$archive" "$dist/"
	archives+=("$archive")
	echo "$dist/$archive"
done

cd "$dist"
if command -v sha256sum >/dev/null; then
	sha256sum "${archives[@]}" >SHA256SUMS
else
	shasum -a 256 "${archives[@]}" >SHA256SUMS
fi
