#!/usr/bin/env bash
# A second Python, for replaying evidence that another one made.
set -euo pipefail
cd "$(dirname "$0")/../.."

link=.tools/python313/bin/python3.13
"$link" --version 2>/dev/null && exit 0

found=
for candidate in "$HOME"/.pyenv/versions/3.13*/bin/python3.13 /usr/bin/python3.13 /usr/local/bin/python3.13; do
  [[ -x $candidate ]] && found=$candidate
done
if [[ -z $found ]]; then
  micromamba create -q -y -p "$PWD/.tools/python313/env" -c conda-forge python=3.13
  found=$PWD/.tools/python313/env/bin/python3.13
fi
mkdir -p "$(dirname "$link")"
ln -sf "$found" "$link"
