#!/usr/bin/env bash
# Installs spike in a venv of its own, which stays off PATH, so that the project's tests run with the project's Python.
# It takes a Python of the machine's, or else one from uv. With neither, it outputs `needs-uv=true`.
set -euo pipefail
venv=$RUNNER_TEMP/spike-venv
# Not in the checkout, whose `uv.toml` or `.python-version` the change may have written.
cd "$RUNNER_TEMP"

# A Python that was built for another machine may need LD_LIBRARY_PATH to start, which later steps may not have.
is_fit() {
  env -u LD_LIBRARY_PATH "$1" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

for python in python3.{12,13,11,14} python3 "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python3; do
  if is_fit "$python"; then
    "$python" -I -m venv "$venv"
    exec "$venv/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
  fi
done

if uv=$(command -v "${SPIKE_UV:-uv}"); then
  "$uv" venv --quiet --no-project --allow-existing --managed-python --python 3.12 "$venv"
  exec "$uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" "$GITHUB_ACTION_PATH"
fi
echo needs-uv=true >>"$GITHUB_OUTPUT"
