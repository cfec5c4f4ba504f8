# Stands in for an agent that sees the test fail, fixes the cause, and verifies.
spike verify
for file in ./*.py; do
  fixed=$(sed -e 's/raise ValueError("empty input")/return None/' -e 's/\.split(" ")/.split()/' "$file")
  printf '%s\n' "$fixed" >"$file"
done
spike verify
