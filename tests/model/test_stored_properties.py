"""Properties of what spike stores: records as JSON, and the log's seal and chain."""

import json
from contextlib import suppress

import pytest
from properties import given
from properties import strategies as st

from spike.model.errors import BadData
from spike.model.records import Abandoned, Begin, Close, End, Output, Stamp, Start, read_chain, seal, unseal
from spike.model.serialization import FORMAT, NewerFormat, as_data, decode, encode

PIN = "f" * 64
# A command may hold bytes that are not UTF-8, and even what the seal looks like.
TEXTS = st.text(max_size=8) | st.sampled_from(["\udcff", "a\nb", ',"hash":"', '"}'])
SECONDS = st.floats(0, 1e9)
ENDS = st.builds(
    End,
    step=st.integers(),
    exit=st.integers(),
    result=st.sampled_from(["green", "red", "none"]),
    tree=TEXTS,
    test_sha256=st.none() | TEXTS,
    stopped=st.sampled_from([None, "deadline"]),
    tests=st.dictionaries(TEXTS, st.sampled_from(["passed", "failed"]), max_size=2),
    stdout=st.none() | st.builds(Output, TEXTS, st.integers()),
    cpu_seconds=SECONDS,
)
EVENTS = st.one_of(
    ENDS,
    st.builds(Begin, st.integers(), st.lists(TEXTS, max_size=3), TEXTS, TEXTS, st.none()),
    st.builds(Close, TEXTS, TEXTS, packages=st.none() | st.dictionaries(TEXTS, TEXTS, max_size=2)),
    st.builds(Abandoned, TEXTS),
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)
AN_END = End(1, 0, "green", "tree", None, tests={"t.py::a": "passed"}, stdout=Output("sum", 3))


def log_of(events):
    lines = []
    previous = PIN
    for number, event in enumerate([Start(PIN), *events]):
        record, line = seal(number, Stamp(number, number), event, previous)
        lines.append(line)
        previous = record.hash
    return lines


A_LOG = log_of([Begin(1, ["pytest"], ".", "tree", None), AN_END, Abandoned("why")])


@given(EVENTS)
def test_a_record_is_read_as_it_was_written(event):
    assert decode(type(event), encode(event), "file") == event


@given(st.integers(0, len(encode(AN_END)) - 2))
def test_a_file_that_is_cut_short_is_refused(length):
    with pytest.raises(BadData, match="file is damaged"):
        decode(End, encode(AN_END)[:length], "file")


@given(st.sampled_from(sorted(as_data(AN_END))), ANY_JSON)
def test_a_changed_value_is_refused_or_read_as_it_stands(key, value):
    content = json.dumps({"format": FORMAT, **as_data(AN_END), key: value}).encode()
    with suppress(BadData):
        stored = as_data(decode(End, content, "file"))[key]
        assert stored == value and type(stored) is type(value)


@given(st.sampled_from(["step", "exit", "peak_bytes"]), ANY_JSON.filter(lambda value: type(value) is not int))
def test_nothing_else_passes_for_a_whole_number(key, value):
    with pytest.raises(BadData, match=f"{key} has a wrong value"):
        decode(End, json.dumps({"format": FORMAT, **as_data(AN_END), key: value}).encode(), "file")


@given(st.integers(min_value=FORMAT + 1))
def test_a_later_format_is_not_called_damage(number):
    with pytest.raises(NewerFormat):
        decode(Abandoned, json.dumps({"format": number}).encode(), "file")


@given(EVENTS, st.builds(Stamp, SECONDS, SECONDS, TEXTS))
def test_a_sealed_record_is_one_line_that_reads_back(event, at):
    record, line = seal(7, at, event, PIN)
    assert line.count(b"\n") == 1
    assert unseal(line.removesuffix(b"\n")) == record


@given(st.lists(EVENTS, max_size=3), st.integers(min_value=0))
def test_a_crash_at_any_byte_leaves_a_sound_chain(events, position):
    first, *rest = log_of(events)
    after_the_first = b"".join(rest)
    written = after_the_first[: position % (len(after_the_first) + 1)]
    chain = read_chain(first + written, PIN)
    assert chain.faults == []
    assert [record.event for record in chain.records[1:]] == events[: written.count(b"\n")]


@given(st.integers(0, len(b"".join(A_LOG)) - 1), st.integers(1, 255))
def test_any_changed_byte_breaks_the_chain(position, flipped_bits):
    content = bytearray(b"".join(A_LOG))
    content[position] ^= flipped_bits
    assert read_chain(bytes(content), PIN).faults


@given(st.lists(st.sampled_from(A_LOG), min_size=1, max_size=5))
def test_the_lines_make_a_sound_chain_only_in_their_order(lines):
    is_sound = not read_chain(b"".join(lines), PIN).faults
    assert is_sound == (lines == A_LOG[: len(lines)])
