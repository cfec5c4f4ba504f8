#!/usr/bin/env bash
# The oldest and the newest runners that docs/runners.md names. None of it goes on the tests' PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."

from_conda() {
  [[ -d .tools/versions/$1/conda-meta ]] || micromamba create -q -y -p "$PWD/.tools/versions/$1" -c conda-forge "$2"
}

# With the npm of the Node that runs it.
from_npm() {
  local prefix=.tools/versions/$1
  [[ -e $prefix/installed ]] && return
  PATH="$PWD/.tools/versions/$2/bin:$PATH" \
    npm install --prefix "$prefix" --no-package-lock --no-audit --no-fund --loglevel=error "${@:3}"
  touch "$prefix/installed"
}

from_conda node20 nodejs=20.1
from_conda node26 nodejs=26
from_conda go1.20 go-nocgo=1.20
from_conda python3.14 python=3.14
from_npm jest27 node26 jest@27.0
from_npm vitest1 node26 vitest@1.0
from_npm vitest5 node26 vitest@5 vite@8
