from parser_lib import parse_bytes


def test_empty_array():
    assert parse_bytes(bytearray()) is None
