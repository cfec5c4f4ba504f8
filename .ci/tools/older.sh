#!/usr/bin/env bash
# Old runners and the Python launchers, which the tests try for real. None of it goes on the tests' PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PATH="$PWD/.tools/node/bin:$PATH"

if [[ ! -e .tools/pytest4/installed ]]; then
  micromamba create -q -y -p "$PWD/.tools/pytest4/env" -c conda-forge python=3.8 pip
  .tools/pytest4/env/bin/python -m pip install -q pytest==4.4.2 'attrs<19.2' 'setuptools<60'
  touch .tools/pytest4/installed
fi
if [[ ! -e .tools/pytest8/installed ]]; then
  python3 -m venv .tools/pytest8/env
  .tools/pytest8/env/bin/pip install -q pytest==8.2.2
  touch .tools/pytest8/installed
fi
if [[ ! -d .tools/vitest3/node_modules/module-alias ]]; then
  npm install --prefix .tools/vitest3 --no-package-lock --no-audit --no-fund --loglevel=error vitest@3.2.7 vite@6.4.6 module-alias
fi
if [[ ! -e .tools/launchers/installed ]]; then
  python3 -m venv .tools/launchers/env
  .tools/launchers/env/bin/pip install -q uv poetry pdm hatch
  touch .tools/launchers/installed
fi
