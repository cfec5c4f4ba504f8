"""Codex's patch format, in which one call can change many files."""

from spike.hooks.agents.calls import Edit

_HEADERS = ("*** Add File", "*** Update File", "*** Delete File", "*** Move to")


def edits_in_patch(patch: str) -> list[Edit]:
    files: list[tuple[str, str, list[str]]] = []
    for line in patch.split("\n"):
        header, _, path = line.strip().partition(": ")
        if header in _HEADERS:
            files.append((header, path.strip(), []))
        elif files and not line.startswith("***"):
            files[-1][2].append(line.removesuffix("\r"))
    return [_edit(*file) for file in files if file[1]]


def _edit(header: str, path: str, lines: list[str]) -> Edit:
    if header == "*** Add File":
        return Edit(path, content=_side(lines, "+"))
    hunks: list[list[str]] = [[]]
    for line in lines:
        hunks.append([]) if line.startswith("@@") else hunks[-1].append(line)
    swaps = [(_side(hunk, "-"), _side(hunk, "+")) for hunk in hunks]
    return Edit(path, swaps=swaps, removes=header == "*** Delete File")


def _side(lines: list[str], sign: str) -> str:
    return "".join(line[1:] + "\n" for line in lines if line.startswith((" ", sign)))
