#!/usr/bin/env bash
# A real Gitea for the tracker tests. Only its binary is put on the tests' PATH: the package brings a git of its own.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"

if [[ ! -x $tools/gitea/bin/gitea ]]; then
  micromamba create -y -q -p "$tools/gitea/env" -c conda-forge 'gitea=1.25.5'
  mkdir -p "$tools/gitea/bin"
  ln -sf ../env/bin/gitea "$tools/gitea/bin/gitea"
fi
