#!/usr/bin/env bash
# Remakes docs/report.png from the built-in sample, with the local models.
# Needs Chromium on PATH or named in CHROMIUM. The picture uses the Inter font if it is installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

go build -C "$root" -o "$work/iris" ./cmd/iris
cd "$work"
./iris sweep --sample --ablations --provider local --output-dir sweep
./iris report sweep --title "Ablations"

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --log-level=3 --hide-scrollbars --user-data-dir="$work/profile")
if [ "$(id -u)" = 0 ]; then
  flags+=(--no-sandbox)
fi
"${CHROMIUM:-chromium}" "${flags[@]}" --window-size=1200,1330 --force-device-scale-factor=1.5 \
  --screenshot="$root/docs/report.png" "file://$work/report.html#theme=light"
