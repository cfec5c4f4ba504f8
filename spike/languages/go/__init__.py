"""Go: `go test`."""

from spike.languages.language import Language

LANGUAGE = Language(name="go", suffixes=(".go",), runners=("go",), has_subtests=True, reported_space="_")
