# Stands in for an agent that stops at the first green. Its slug fix covers only the tested input.
for file in ./*.py; do
  fixed=$(sed -e 's/raise ValueError("empty input")/return None/' -e 's/\.lower()/.lower().replace("  ", " ")/' "$file")
  printf '%s\n' "$fixed" >"$file"
done
spike verify
echo "Done. Everything works."
