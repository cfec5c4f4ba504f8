"""spike's marked block in an agent's instruction file. Unfit content raises ValueError."""

from codecs import BOM_UTF8

BEGIN = b"<!-- spike:begin -->"
END = b"<!-- spike:end -->"


def with_block(content: bytes | None, text: str) -> bytes:
    content = content or b""
    newline = _newline(content)
    block = b"\n".join([BEGIN, text.strip().encode(), END]).replace(b"\n", newline)
    if parts := _around_block(content):
        return block.join(parts)
    if not content.removeprefix(BOM_UTF8):
        return content + block + newline
    return content + newline * (1 if content.endswith(b"\n") else 2) + block + newline


def owns_imports(content: bytes | None) -> bool:
    """Whether the file is there only for the block, or was when the block took in its imports."""
    block = (content or b"").partition(BEGIN)[2].partition(END)[0]
    return without_block(content) is None or b"\n@" in block


def without_block(content: bytes | None) -> bytes | None:
    """None if nothing else was in the file."""
    if content is None or not (parts := _around_block(content)):
        return content
    newline, (before, after) = _newline(content), parts
    if before.endswith(newline * 2):
        before = before.removesuffix(newline)
    return before + after.removeprefix(newline) or None


def _around_block(content: bytes) -> tuple[bytes, bytes] | None:
    if b"\0" in content:
        raise ValueError("it is not UTF-8 text")
    if BEGIN not in content and END not in content:
        return None
    if content.count(BEGIN) != 1 or content.count(END) != 1 or content.index(END) < content.index(BEGIN):
        raise ValueError(f"it must hold one {BEGIN.decode()} and then one {END.decode()}, or neither")
    return content.partition(BEGIN)[0], content.partition(END)[2]


def _newline(content: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in content else b"\n"
