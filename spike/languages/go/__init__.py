"""Go: `go test`."""

from spike.languages.language import Language

LANGUAGE = Language(name="go", suffixes=(".go",), runners={"go": "runner"}, has_subtests=True)
