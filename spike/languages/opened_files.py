"""Which files the program opens or embeds by their paths, as far as the text of its source shows.

The strings of one line make up a path, so `ROOT / "docs" / f"{name}.md"` means `docs/*.md`.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from spike.languages.conventions import path_beside

_STRING = re.compile(r"""(["'`])((?:(?!\1)[^\\\n]|\\.)*)\1""")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%[sv]|\*+")
_COMMENT = re.compile(r"\s*(?:#(?!!?\[)|//(?!go:embed)|/?\*|>>>)")
_EMBEDS = re.compile(r"^\s*//go:embed\s|\binclude_(?:str|bytes|dir)!|#\[folder\b|\b(?:from|import)\s*[\"']|\brequire\(")
_MAKES_DOCS = re.compile(r"\bdoc\s*=|__doc__")
_READS = re.compile(
    r"""(?x) \b(?: [oO]pen | [rR]ead_?(?:text|bytes|[fF]ile\w*|[dD]ir\w*|to_string|csv|json) | listdir | iterdir
    | r?glob | Glob | \w*Loader | get_template | render_template | get_data | files | Parse(?:Files|Glob) | DirFS
    | load\w* | require | import | sendFile | send_file | FileResponse | static | StaticFiles | \w*Templates ) \s*\("""
)
_BUILDS_A_PATH = re.compile(r"""\b(?:Path|[jJ]oin|joinpath|resolve|with_name|URL)\(|/ *f?["']""")
_BESIDE_THE_SOURCE = re.compile(r"__file__|__dirname|import\.meta|CARGO_MANIFEST_DIR|resources\.files|\bfiles\(")
# A program that names one of these, other than beside its own source, means its user's file.
_ANY_PROJECT_HAS = re.compile(r"(?i)^\.|^(?:readme|licen[cs]e|notice|authors|contributing|makefile|mkdocs|tox|setup)\b")
# A release changes these, whoever shows them.
_OF_A_RELEASE = re.compile(r"(?i)(?:^|/)(?:change(?:s|log)|history|news)(?:\.\w+)?$")
_FOR_TYPE_CHECKERS = re.compile(r"\.d\.[cm]?ts$|\.pyi$|py\.typed$")


class _Mention(NamedTuple):
    """A path that one line names."""

    place: str  # as `FILE:LINE`
    folder: str  # of that file
    pattern: str  # such as `docs/*.md`
    is_exact: bool  # it leads from the root, and not from some folder that is unknown
    is_anchored: bool  # the line or its file works out a path from where the source lies
    may_be_a_folder: bool


def opened_by(sources: Mapping[str, str], suspects: Collection[str]) -> dict[str, str]:
    """Find those of the `suspects` that one of the `sources` opens, each with the place that names it."""
    suspects = [path for path in suspects if not (_OF_A_RELEASE.search(path) or _FOR_TYPE_CHECKERS.search(path))]
    words = {word for path in suspects for word in (*path.split("/"), posixpath.splitext(path)[1]) if word}
    opened: dict[str, str] = {}
    for path, source in sources.items():
        if not any(word in source for word in words):
            continue
        for mention in _mentions(path, source, words):
            for suspect in suspects:
                if suspect != path and suspect not in opened and _means(mention, suspect):
                    opened[suspect] = mention.place
    return opened


def _mentions(path: str, source: str, words: set[str]) -> Iterator[_Mention]:
    reads_something = bool(_READS.search(source))
    knows_its_place = bool(_BESIDE_THE_SOURCE.search(source))
    folder = posixpath.dirname(path)
    for number, line in enumerate(source.split("\n"), 1):
        if not any(word in line for word in words) or _COMMENT.match(line) or _MAKES_DOCS.search(line):
            continue
        place = f"{path}:{number}"
        strings = [_PLACEHOLDER.sub("*", match[2]).partition("?")[0] for match in _STRING.finditer(line)]
        if _EMBEDS.search(line):
            is_go = "go:embed" in line
            for embedded in [word.strip('"`').removeprefix("all:") for word in line.split()[1:]] if is_go else strings:
                if is_go or "include_" in line or embedded.startswith("."):
                    yield _Mention(place, folder, path_beside(path, embedded)[1:], True, True, is_go or "_dir" in line)
        handles_a_path = bool(_READS.search(line) or _BUILDS_A_PATH.search(line))
        is_anchored = knows_its_place and handles_a_path
        if not (reads_something or is_anchored) or re.search(r"\b(?:from|import)\s*[\"']", line):
            continue
        pieces = [piece for piece in strings if re.fullmatch(r"[\w./*@ -]+", piece) and not _is_an_option(piece)]
        # A name that is joined on, as in `"docs/" + name + ".md"`, may be anything.
        pieces = [f"*{piece}" if re.fullmatch(r"\.\w{1,4}", piece) and len(pieces) > 1 else piece for piece in pieces]
        for candidate in _paths_made_of(pieces) if handles_a_path else pieces:
            names = [name for name in candidate.split("/") if name not in ("", ".", "..")]
            while names and names[0] == "*":
                del names[0]
            is_a_route = candidate.startswith("/") and not is_anchored
            if names and not is_a_route:
                may_be_a_folder = is_anchored or bool(_READS.search(line))
                yield _Mention(place, folder, "/".join(names), False, is_anchored, may_be_a_folder)


def _paths_made_of(pieces: list[str]) -> Iterator[str]:
    """Join a line's strings into paths. A file's name ends one, and what follows it starts another."""
    path: list[str] = []
    for piece in pieces:
        path.append(piece)
        if re.search(r"[\w*]\.\w+$", piece):
            yield "/".join(path)
            path = []
    yield "/".join(path)


def _is_an_option(string: str) -> bool:
    """Tell whether a string beside a path is a mode or an encoding."""
    return re.fullmatch(r"(?i)[rwabt]{1,2}|utf-?8(?:-sig)?|ascii|latin-?1", string) is not None


def _means(mention: _Mention, path: str) -> bool:
    names = path.split("/")
    wanted = mention.pattern.split("/")
    if _ANY_PROJECT_HAS.search(names[-1]) and not (mention.is_anchored and wanted[-1] == names[-1]):
        return mention.is_exact and _matches(wanted, names[: len(wanted)])
    for start in [0] if mention.is_exact else range(len(names) - len(wanted) + 1):
        found = names[start : start + len(wanted)]
        is_the_file = start + len(wanted) == len(names)
        if not _matches(wanted, found) or not (is_the_file or mention.may_be_a_folder):
            continue
        above = "/".join(names[:start])
        # A bare pattern such as `*.md` must lead from the folder of the source. A name may lead from any.
        if "*" in wanted[0] and not (mention.is_exact or (mention.is_anchored and above == mention.folder)):
            continue
        is_within_reach = f"{mention.folder}/".startswith(f"{above}/") or not above
        if is_within_reach or (is_the_file and "." in wanted[-1]):
            return True
    return False


def _matches(patterns: list[str], names: list[str]) -> bool:
    """Tell whether each name fits its pattern. The last pattern may leave out a suffix, as in `require`."""
    if len(patterns) != len(names):
        return False
    fits = [fnmatchcase(name, pattern) for pattern, name in zip(patterns, names, strict=True)]
    return all(fits[:-1]) and (fits[-1] or (len(names) > 1 and posixpath.splitext(names[-1])[0] == patterns[-1]))
