#!/usr/bin/env bash
# Go, for the runner tests: conda-forge's, or Debian's where there is no micromamba.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
export PATH="$tools/go/bin:$PATH"

go version 2>/dev/null | grep -qE ' go1\.([2-9][0-9])' && exit 0
mkdir -p "$tools/go/bin"
if [[ -x $tools/go/env/bin/go ]] || micromamba create -y -q -p "$tools/go/env" -c conda-forge go-nocgo; then
  ln -sf "$tools/go/env/bin/go" "$tools/go/bin/go"
else
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends golang-go
fi
go version | grep -E ' go1\.([2-9][0-9])' || { echo "The runner tests need Go 1.20 or later." >&2; exit 1; }
