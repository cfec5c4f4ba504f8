"""spike's marked block in an agent's instruction file, such as AGENTS.md.

The functions take a file's content, or None if there is no file. Content that they cannot edit raises ValueError.
"""

from codecs import BOM_UTF8

BEGIN = b"<!-- spike:begin -->"
END = b"<!-- spike:end -->"


def with_block(content: bytes | None, text: str) -> bytes:
    """Put `text` in the block. A file with no block yet gets one at its end, after a blank line."""
    content = content or b""
    newline = _newline_of(content)
    block = b"\n".join([BEGIN, text.strip().encode(), END]).replace(b"\n", newline)
    if _has_block(content):
        return _before_block(content) + block + _after_block(content)

    is_empty = not content.removeprefix(BOM_UTF8)
    if not is_empty:
        if not content.endswith(b"\n"):
            content += newline
        content += newline
    return content + block + newline


def without_block(content: bytes | None) -> bytes | None:
    """Take the block out, with the blank line before it. Give None if nothing else was in the file."""
    if content is None or not _has_block(content):
        return content
    newline = _newline_of(content)
    before = _before_block(content)
    if before.endswith(newline + newline):
        before = before.removesuffix(newline)
    rest = before + _after_block(content).removeprefix(newline)
    return rest or None


def needs_imports(content: bytes | None) -> bool:
    """Tell whether the block must import, with `@FILE` lines, the files that the agent would read without this one.

    It must if the file exists only for the block, or if the block has such lines already.
    """
    if content is None or without_block(content) is None:
        return True
    inside_block = content.partition(BEGIN)[2].partition(END)[0]
    return b"\n@" in inside_block


def _has_block(content: bytes) -> bool:
    """Tell whether the file has the block, and raise ValueError if it is not text or its marks are muddled."""
    if b"\0" in content:
        raise ValueError("it is not UTF-8 text")
    if BEGIN not in content and END not in content:
        return False
    if content.count(BEGIN) != 1 or content.count(END) != 1 or content.index(END) < content.index(BEGIN):
        raise ValueError(f"it must hold one {BEGIN.decode()} and then one {END.decode()}, or neither")
    return True


def _before_block(content: bytes) -> bytes:
    return content.partition(BEGIN)[0]


def _after_block(content: bytes) -> bytes:
    return content.partition(END)[2]


def _newline_of(content: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in content else b"\n"
