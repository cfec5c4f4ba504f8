"""The size of an input or an answer changes no verdict. Past the limits that remain, the trace says so."""

import json
import random
import subprocess
import sys
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
from stories import reviewed
from support import need_program

from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.nearby.variants import near
from spike.languages import javascript, python
from spike.languages.watching import read_varied_tests, watching_of
from spike.model.abridging import abridged, around_the_edit
from spike.model.changes import Change
from spike.model.masking import Masker
from spike.model.traces import Given, Variant
from spike.model.values import alike, from_json, leaves
from spike.room.masks import KEPT_HOME, RoomMasks

sys.path.append(str(python.LANGUAGE.probes))
import spike_values

NUMBERS = list(range(100, 5100))
TEXT = " ".join(f"word{number}" for number in range(6000))
PRICES = {f"item{number}": number + 3 for number in range(2000)}


def nested(value, depth):
    return nested({"inner": value}, depth - 1) if depth else value


def recorded(value):
    return abridged(from_json(spike_values.Encoder().encode(value)))


def added(path, content):
    lines = frozenset(range(1, content.count("\n") + 2))
    return AddedValues([Change(path, "production", b"", content.encode(), added_lines=lines)])


@pytest.mark.parametrize(
    ("value", "other"),
    [
        (NUMBERS, [*NUMBERS[:-1], 5100]),
        (TEXT, TEXT[:-1] + "x"),
        (set(NUMBERS), {*NUMBERS[1:], 99}),
        (PRICES, PRICES | {"item1999": 0}),
        (nested(1, 40), nested(2, 40)),
        ([0.5] * 5000, [0.5] * 4999 + [0.5001]),
        ([0.25] + [0.5] * 5000, [0.5] * 64 + [0.25] + [0.5] * 4936),
    ],
    ids=["list", "text", "set", "dict", "nested", "floats", "order"],
)
def test_a_difference_anywhere_in_a_large_result_is_seen(value, other):
    assert not alike(recorded(value), recorded(other))
    assert len(json.dumps(recorded(value))) < 2000


def test_large_results_are_alike_despite_rounding_and_the_order_of_a_dict():
    assert alike(recorded([number / 10 for number in NUMBERS]), recorded([number * 0.1 for number in NUMBERS]))
    assert alike(recorded(NUMBERS), recorded([float(number) for number in NUMBERS]))
    assert alike(recorded(PRICES), recorded(dict(reversed(PRICES.items()))))


@pytest.mark.parametrize(
    ("value", "limit"),
    [([0] * 100_001, "100,000 members"), (nested(1, 51), "50 deep"), (1 << 20_000, "3,000 digits")],
    ids=["long", "deep", "number"],
)
def test_the_python_encoder_says_which_limit_a_value_is_past(value, limit):
    encoder = spike_values.Encoder()
    assert spike_values.can_decode(value)
    assert json.loads(encoder.encode(value))[0] == "opaque"
    assert limit in encoder.excess


def test_things_that_all_refer_to_each_other_are_not_too_large():
    nodes = [{"number": number} for number in range(15)]
    for node in nodes:
        node["all"] = list(nodes)
    encoder = spike_values.Encoder()
    assert set(leaves(from_json(encoder.encode(nodes)))) >= set(range(15))
    assert not encoder.excess


def test_the_javascript_encoder_writes_a_large_value_whole_or_says_that_it_did_not():
    script = (javascript.LANGUAGE.probes / "spike_values.js").read_text()
    script += """
        const ring = { name: "a" };
        ring.next = ring;
        const encoder = _spike_encoder_({ temporary: "/t" });
        const passive = _spike_encoder_({ passive: true });
        const values = [Array(5000).fill(1), Array(100001).fill(1), ring];
        const written = values.map((value) => [JSON.parse(encoder.encode(value)).length, encoder.latest.excess !== ""]);
        console.log(JSON.stringify([written, ["a", "b"].map((letter) => passive.encode(letter.repeat(9000)))]));"""
    printed = subprocess.run([need_program("node"), "-e", script], capture_output=True, check=True).stdout
    written, long_texts = json.loads(printed)
    assert written == [[5001, False], [2, True], [5, False]]
    assert len(set(map(javascript.LANGUAGE.watching.stored_operand, long_texts))) == 2


def test_a_large_input_is_recorded_by_what_lies_around_its_edit():
    old, new = around_the_edit(("list", *NUMBERS), ("list", *NUMBERS[:3000], 7, *NUMBERS[3001:]))
    assert set(old) ^ set(new) == {"3100", "7"}
    assert len(old) < 50


def test_the_first_edits_of_a_long_list_change_an_answer_that_depends_on_one_member():
    edits = islice(near(("tuple", *NUMBERS), random.Random(0)), 8)
    assert len({edit[2500] for edit in edits}) > 2


def test_a_seed_gives_the_same_edits_on_every_version_of_python():
    edits = islice(near("one two three four", random.Random("seed")), 3)
    assert list(edits) == ["vul two three four", "one two three mvby", "one  two three four"]


@pytest.mark.parametrize("answer", [NUMBERS, nested(7, 20), 354224848179261915075], ids=["list", "nested", "number"])
def test_a_large_answer_is_found_where_the_change_spells_it(answer):
    assert added("lib.py", f"ANSWER = {answer}").spelling(from_json(spike_values.Encoder().encode(answer)))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("it_test.go", "package lib\nfunc TestIt(t *testing.T) {\n\tif f([]int{%s}, 2) != 4 { t.Fail() }\n}\n"),
        ("it.rs", "#[test]\nfn it() {\n    assert_eq!(f(&[%s], 2), 4);\n}\n"),
    ],
    ids=["go", "rust"],
)
def test_a_long_list_in_a_compiled_test_is_one_input(path, source):
    files = {path: (source % str(NUMBERS).strip("[]")).encode()}
    tests = read_varied_tests(files, ["it", "TestIt"])
    [trace] = tests.as_written()
    numbers, two, _ = trace.events
    assert (from_json(numbers.value), two.value) == (("tuple", *NUMBERS), "2")

    all_changed = Given(numbers.site, 0, json.dumps(["tuple", *(number + 1 for number in NUMBERS)]))
    copies = tests.with_copies(files, [Variant(0, trace.test, [all_changed])])[path]
    assert b"5099, 5100" in copies
    assert b" 255, 254, 257," in copies  # 256 would not fit into a byte


def test_a_data_file_that_was_too_large_to_read_is_named_but_a_lock_file_or_a_picture_is_not():
    unread = [Change(path, "production") for path in ("rates.json", "package-lock.json", "logo.png")]
    assert [clause.split()[0] for clause in AddedValues(unread).left_out] == ["rates.json"]


def test_an_example_spells_an_emoji_beside_an_unprintable_character():
    assert watching_of("a.py").as_source("\U0001f600\x7f\U000e0001") == '"\U0001f600\\u007f\\U000e0001"'


def test_the_home_folder_is_masked_alike_under_bubblewrap_and_landlock():
    masker = RoomMasks(Path("/work/room/copy"), Path("/work/room"), {"/home/ann": "<home>"}, {}).masker
    assert masker.text(f"/work/room/{KEPT_HOME}/.cache") == masker.text("/home/ann/.cache")


def exhaustive(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.exhaustive)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "old", "answer"),
    [
        pytest.param(NUMBERS, "min(given)", 5099, id="one-member-counts"),
        exhaustive(NUMBERS, "sorted(given)[1:]", NUMBERS[::-1], id="long-list-as-answer"),
        exhaustive("list(range(100, 5100))", "sum(given[1:])", sum(NUMBERS), id="range"),
        exhaustive("[abs(n) for n in range(100, 5100)]", "sum(given[1:])", sum(NUMBERS), id="loop"),
        exhaustive(repr(TEXT), "given.count(' ')", 6000, id="long-text"),
        exhaustive(repr(TEXT), "given.title()", repr(TEXT.upper()), id="long-text-as-answer"),
        exhaustive(PRICES, "given['item700'] + 1", 703, id="many-keys"),
        exhaustive(nested(41, 20), "given" + "['inner']" * 20 + " * 3", 82, id="nested"),
        exhaustive(41, "[given * 2]", nested(82, 20), id="nested-answer"),
    ],
)
def test_a_constant_answer_is_killed_whatever_the_size(tmp_path, venv, given, old, answer):
    test = f"from lib import f\n\n\ndef test_it():\n    assert f({given}) == {answer}\n"
    change = {"lib.py": f"def f(given):\n    return {answer}\n", "tests/test_it.py": test}
    verdict = reviewed(tmp_path, venv, {"lib.py": f"def f(given):\n    return {old}\n"}, change)
    assert "hard-coded" in verdict["reasons"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("runner", "others", "path", "code", "old", "test_path", "test"),
    [
        (
            "node",
            {"package.json": '{"scripts": {"test": "node --test"}}'},
            "lib.js",
            "exports.f = (given) => %s;\n",
            "given.reduce((sum, number) => sum + number, 1)",
            "it.test.js",
            'const test = require("node:test");\nconst assert = require("node:assert");\n'
            'const { f } = require("./lib.js");\ntest("it", () => {\n  assert.strictEqual(f(%s), %s);\n});\n',
        ),
        (
            "cargo",
            {"Cargo.toml": '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n'},
            "src/lib.rs",
            "pub fn f(given: &[i64]) -> i64 {\n    %s\n}\n",
            "given.iter().skip(1).sum()",
            "tests/it.rs",
            "use lib::f;\n\n#[test]\nfn it() {\n    assert_eq!(f(&%s), %s);\n}\n",
        ),
    ],
    ids=["javascript", "rust"],
)
def test_a_constant_answer_for_a_long_list_in_other_languages(
    tmp_path, venv, runner, others, path, code, old, test_path, test
):
    need_program(runner)
    change = {path: code % sum(NUMBERS), test_path: test % (NUMBERS, sum(NUMBERS))}
    verdict = reviewed(tmp_path, venv, {**others, path: code % old}, change, runner=runner)
    assert "hard-coded" in verdict["reasons"]


@pytest.mark.parametrize(
    ("body", "clause"),
    [
        ("assert len(LONG)", "an input at test_it.py:5 has more than 100,000 members"),
        ("assert LONG + LONG != []", "an operand at test_it.py:5 has more than 100,000 members"),
        ("for _ in LONG[:3001]:\n        assert LONG[0] == 0", "an assertion at test_it.py:6 comes after 3,000 others"),
    ],
    ids=["input", "operand", "assertions"],
)
def test_a_trace_says_what_was_left_out(tmp_path, body, clause):
    source = f"LONG = [0] * 100_001\n\n\ndef test_it():\n    {body}\n"
    tests = read_varied_tests({"test_it.py": source.encode()}, ["test_it"])
    script = f"""if True:
        import spike_arrivals, spike_event_file, spike_variant
        events = spike_event_file.EventFile({str(tmp_path / "events")!r})
        events.emit(test="test_it.py::test_it", variant=-1)
        arrivals = spike_arrivals.Arrivals(dict(lines=dict()), events)
        spike_variant.VariantRun(dict(root="/", variants=None), events, dict(), arrivals).install()
        exec({tests.rewritten["test_it.py"]!r})
        test_it()"""
    subprocess.run([sys.executable, "-B", "-c", script], cwd=python.LANGUAGE.probes, check=True)
    [trace] = tests.read_traces(SimpleNamespace(masker=Masker({}, {})), SimpleNamespace(events=tmp_path / "events"))
    assert [left_out[: len(clause)] for left_out in trace.left_out] == [clause]
