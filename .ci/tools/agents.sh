#!/usr/bin/env bash
# The real coding agents, from their makers' npm packages. Only the tests run them, with no network but loopback.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The tests put every .tools/*/bin on PATH. These stay out of it, so that nothing starts one by accident.
export PATH="$PWD/.tools/node/bin:$PATH"
command -v npm >/dev/null || bash .ci/tools/javascript.sh

prefix=.tools/agents
packages=(@anthropic-ai/claude-code@2.1.328 @openai/codex@0.169.0 @google/gemini-cli@0.61.0)

if [[ "$(cat "$prefix/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel error "${packages[@]}"
  echo "${packages[*]}" >"$prefix/installed"
fi
