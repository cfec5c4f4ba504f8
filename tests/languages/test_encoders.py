"""Each language has one encoder of values. A watched run stores what it writes in a shorter, older spelling."""

import json
import subprocess
import sys
from collections import namedtuple

import pytest
from support import need_program

from spike.languages import javascript, python
from spike.model.values import from_json

sys.path.append(str(python.LANGUAGE.probes))
import spike_values


class Loud:
    def __repr__(self):
        raise SystemExit("a watched run must not call this")


def stored(value):
    return python.LANGUAGE.watching.stored_operand(spike_values.Encoder(passive=True).encode(value))


@pytest.mark.parametrize("value", [7, "é", b"\xff", None, [1.5, (True,)], {"a": {1, 2}}])
def test_a_python_input_can_be_made_again(value):
    assert spike_values.can_decode(value)
    assert spike_values.decode(spike_values.Encoder().encode(value)) == value


@pytest.mark.parametrize(
    ("value", "spelling"),
    [
        ("at 0x1f", '"at 0x1f"'),
        ((1, [b"a"], {10, 9}), '[1, ["a"], [10, 9]]'),
        ({"a": None}, '["a", null]'),
        ([Loud(), KeyError], '[{"object": "Loud"}, {"object": "KeyError"}]'),
        (namedtuple("Point", "x")(1), '{"object": "Point"}'),
        (list(range(100_001)), '{"object": "list"}'),
    ],
    ids=range(6),
)
def test_how_a_python_operand_is_stored(value, spelling):
    assert stored(value) == spelling


@pytest.mark.parametrize("length", [3000, 30_000])
def test_a_long_python_operand_is_stored_as_a_digest(length):
    assert json.loads(stored("a" * length)).keys() == {"digest"}
    assert stored("a" * length) != stored("a" * length + "b")


def test_how_javascript_values_are_encoded_and_stored():
    spellings = {
        '{ a: [1, "é"] }': (("dict", "a", ("list", 1, "é")), '["a",[1,"é"]]'),
        "[undefined, 5n]": (("list", ("repr", "undefined"), ("repr", "5")), "[null,5]"),
        "new Set([2, 1])": (("set", 1, 2), '{"object":"Set"}'),
        "/a+/": (("repr", "/a+/"), '{"object":"/a+/"}'),
        "{ get a() { return 1; } }": (("dict", "a", ("opaque", "unread")), '["a",null]'),
    }
    script = (javascript.LANGUAGE.probes / "spike_values.js").read_text()
    script += f"""
        const encoders = [_spike_encoder_({{ temporary: "/t" }}), _spike_encoder_({{ passive: true }})];
        const values = [{", ".join(spellings)}];
        console.log(JSON.stringify(values.map((value) => encoders.map((encoder) => encoder.encode(value)))));"""
    printed = subprocess.run([need_program("node"), "-e", script], capture_output=True, check=True).stdout
    stored_operand = javascript.LANGUAGE.watching.stored_operand
    read = [(from_json(encoded), stored_operand(passive)) for encoded, passive in json.loads(printed)]
    assert read == list(spellings.values())
