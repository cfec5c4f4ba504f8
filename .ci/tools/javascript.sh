#!/usr/bin/env bash
# Node if it is missing, and jest and vitest for the runner tests, which borrow .tools/javascript/node_modules.
set -euo pipefail
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"
export PATH="$tools/node/bin:$PATH"

if ! command -v npm >/dev/null || ! node -e 'process.exit(Number(parseInt(process.versions.node) < 20))'; then
  micromamba create -y -q -p "$tools/node/env" -c conda-forge 'nodejs=22'
  mkdir -p "$tools/node/bin"
  ln -sf "$tools"/node/env/bin/{node,npm,npx} "$tools/node/bin/"
fi

modules="$tools/javascript/node_modules"
if [[ ! -x $modules/.bin/jest || ! -x $modules/.bin/vitest ]]; then
  mkdir -p "$tools/javascript"
  cd "$tools/javascript"
  echo '{"private": true}' >package.json
  npm install --no-package-lock --no-audit --no-fund --loglevel=error jest@30 vitest@4
fi
