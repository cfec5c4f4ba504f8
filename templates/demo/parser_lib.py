def parse_bytes(data: bytes) -> str | None:
    if not data:
        raise ValueError("empty input")
    return data.decode("utf-8")
