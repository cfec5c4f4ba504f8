#!/usr/bin/env bash
# actionlint, and the shellcheck that it calls, for the CI templates.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"

if [[ ! -x $tools/actionlint/bin/shellcheck ]]; then
  micromamba create -y -q -p "$tools/actionlint/env" -c conda-forge actionlint shellcheck
  mkdir -p "$tools/actionlint/bin"
  ln -sf ../env/bin/{actionlint,shellcheck} "$tools/actionlint/bin/"
fi
