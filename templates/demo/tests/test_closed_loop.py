from parser_lib import parse_bytes


def test_empty_bytes_return_none():
    assert parse_bytes(b"") is None
