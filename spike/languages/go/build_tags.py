"""The build tags that a Go file asks for."""

import re

_CONSTRAINT = r"(?m)^//(?:go:build| \+build) (.*)"
_WANTED_TAG = r"(?<![!\w.])[\w.]+"
# The toolchain sets these itself, and the standard library would not build if they were given falsely.
_SET_BY_GO = re.compile(
    r"""  aix | android | darwin | dragonfly | (?:free|net|open)bsd | hurd | illumos | ios | js | linux | plan9
        | solaris | wasip1 | windows | zos | unix
        | 386 | amd64 | arm(?:64)? | loong64 | mips\w* | ppc64\w* | riscv64 | s390x | wasm
        | gc | gccgo | cgo | race | msan | asan | ignore | \w+\..*""",
    re.VERBOSE,
)


def own_tags(source: str) -> set[str]:
    """Find the project's own tags that a file's constraint wants, as `e2e` in `//go:build e2e && !windows`."""
    constraints = " ".join(re.findall(_CONSTRAINT, source))
    return {tag for tag in re.findall(_WANTED_TAG, constraints) if not _SET_BY_GO.fullmatch(tag)}
