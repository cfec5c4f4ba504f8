from parser_lib import parse_bytes


def test_text_is_decoded():
    assert parse_bytes(b"spike") == "spike"
