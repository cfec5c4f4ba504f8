#!/usr/bin/env bash
# cargo and a linker, for the runner tests, if they are missing.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
export PATH="$tools/rust/bin:$PATH"

if ! command -v cc >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends gcc libc6-dev
fi
if ! cargo --version >/dev/null 2>&1; then
  micromamba create -y -q -p "$tools/rust/env" -c conda-forge rust
  mkdir -p "$tools/rust/bin"
  ln -sf "$tools"/rust/env/bin/{cargo,rustc,rustdoc} "$tools/rust/bin/"
fi
