#!/usr/bin/env bash
# The wheels of the lowest versions that pyproject.toml allows, from which a test installs spike.
set -euo pipefail
cd "$(dirname "$0")/../.."

lowest=$(python3 -c '
import tomllib
with open("pyproject.toml", "rb") as file:
    print("\n".join(tomllib.load(file)["project"]["dependencies"]).replace(">=", "=="))
')
if [[ $(cat .tools/lowest/installed 2>/dev/null) != "$lowest" ]]; then
  rm -rf .tools/lowest
  python3 -m pip wheel -q --wheel-dir .tools/lowest/wheels -r <(echo "$lowest")
  echo "$lowest" >.tools/lowest/installed
fi
