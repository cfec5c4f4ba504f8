"""Results are compared by their structure, and reading one runs none of its code."""

import dataclasses
import datetime
import enum
import functools
import json
import subprocess
import sys
import threading
import uuid
from collections import deque, namedtuple
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest
from support import need_program

from spike.checks.nearby.record import Result
from spike.checks.nearby.results import for_the_record, result_of_value, steady_result
from spike.languages import javascript, python
from spike.model.likeness import Likeness, likeness
from spike.model.values import from_json

sys.path.append(str(python.LANGUAGE.probes))
import spike_values

SAME, UNKNOWN, DIFFERENT = Likeness
NOTATION = python.LANGUAGE.watching.notation
NEARLY = 0.1 + 0.2


def read(value):
    return from_json(spike_values.Encoder().encode(value))


def result(value, held=None):
    return result_of_value(NOTATION, read(value), held)


@dataclasses.dataclass
class Quote:
    net: float
    gross: float = dataclasses.field(default=0, repr=False)


class Slotted:
    __slots__ = ("never_set", "size")

    def __init__(self, size):
        self.size = size


class Status(enum.StrEnum):
    PAID = "paid"
    OPEN = "open"


Point = namedtuple("Point", "x y")


def money(source, **fields):
    """Make an object of one version of a class."""
    namespace = {"functools": functools, "__name__": __name__}
    exec("class Money:\n    " + source.replace("\n", "\n    "), namespace)
    made = namespace["Money"]()
    vars(made).update(fields)
    return made


EQUAL_BY = "def __eq__(self, other):\n    return self.{0} == other.{0}"
GETTER = "@property\ndef cents(self):\n    return self.{}"
COMPUTED = "@property\ndef total(self):\n    return self.cents * 2"
CACHED = "@functools.cached_property\ndef total(self):\n    return self.cents * 2"
BERLIN = datetime.timezone(datetime.timedelta(hours=1), "Berlin")
PLUS_ONE = datetime.timezone(datetime.timedelta(hours=1))

PAIRS = {
    "rounding in a dataclass": (Quote(0.3), Quote(NEARLY), SAME),
    "a field that repr hides": (Quote(1, 2), Quote(1, 3), DIFFERENT),
    "slots": (Slotted(1), Slotted(2), DIFFERENT),
    "rounding in slots": ([Slotted(0.3)], [Slotted(NEARLY)], SAME),
    "rounding in a namespace": (SimpleNamespace(a=deque([0.3])), SimpleNamespace(a=deque([NEARLY])), SAME),
    "a tuple gets names": ((1, 0.3), Point(1, NEARLY), SAME),
    "the names are swapped": (Point(1, 2), namedtuple("Point", "y x")(1, 2), DIFFERENT),
    "a text becomes an enum": ("paid", Status.PAID, SAME),
    "another member": (Status.OPEN, Status.PAID, DIFFERENT),
    "zeros": (Decimal("73.50"), Decimal("73.5000"), SAME),
    "the last digit": (Decimal(1) / 3 * 3, Decimal(1), SAME),
    "a cent of billions": (Decimal("9000000000.01"), Decimal("9000000000.02"), DIFFERENT),
    "a second since 1970": (1.8e9 + 0.25, 1.8e9 + 1.25, DIFFERENT),
    "zone names": (
        datetime.datetime(2030, 1, 2, tzinfo=BERLIN),
        datetime.datetime(2030, 1, 2, tzinfo=PLUS_ONE),
        SAME,
    ),
    "a zone": (datetime.datetime(2030, 1, 2, tzinfo=BERLIN), datetime.datetime(2030, 1, 2), DIFFERENT),
    "an error's words": (KeyError("a"), KeyError("b"), DIFFERENT),
    "private state": (money(EQUAL_BY.format("_a"), _a=1), money(EQUAL_BY.format("_a"), _a=2), DIFFERENT),
    "renamed": (money(EQUAL_BY.format("_a"), _a=1), money(EQUAL_BY.format("_b"), _b=1), SAME),
    "laid out anew": (money(EQUAL_BY.format("_a"), _a=1), money(EQUAL_BY.format("_b"), _b=100), UNKNOWN),
    "behind a getter": (money(GETTER.format("_a"), _a=1), money(GETTER.format("_b"), _b=2), DIFFERENT),
    "gets a getter": (money("pass", cents=1), money(GETTER.format("_b"), _b=1), SAME),
    "a private cache": (money("pass", cents=1), money("pass", cents=1, _seen={1: 2}), SAME),
    "a cached property": (money(COMPUTED, cents=1), money(CACHED, cents=1, total=2), SAME),
    "now computed": (money("pass", cents=1, total=2), money(COMPUTED, cents=1), UNKNOWN),
    "a lost field": (money("pass", cents=1, total=2), money("pass", cents=1), DIFFERENT),
    "iterators": (iter([1]), iter([2]), UNKNOWN),
    "a list and an iterator": ([1], iter([1]), UNKNOWN),
    "nothing and an iterator": (None, iter([1]), DIFFERENT),
    "beside a lock": ([1, threading.Lock()], [1, threading.Lock()], UNKNOWN),
    "a difference beside a lock": ([1, threading.Lock()], [2, threading.Lock()], DIFFERENT),
}


@pytest.mark.parametrize(("left", "right", "expected"), PAIRS.values(), ids=PAIRS)
def test_how_python_values_compare(left, right, expected):
    assert likeness(read(left), read(right)) is expected
    assert likeness(read(right), read(left)) is expected


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (Quote(80.0, 89.6), "Quote(net=80.0, gross=89.6)"),
        (Point(1, Status.PAID), "Point(x=1, y=Status.PAID)"),
        ([Decimal("7.50"), Fraction(1, 3)], '[Decimal("7.50"), Fraction(1, 3)]'),
        (datetime.date(2030, 1, 2), "datetime.date(2030, 1, 2)"),
        (datetime.datetime(2030, 1, 2, 3, 0, 5), "datetime.datetime(2030, 1, 2, 3, 0, 5)"),
        ((PurePosixPath("a"), uuid.UUID(int=0), KeyError), f"(PurePosixPath('a'), {uuid.UUID(int=0)!r}, KeyError)"),
        (money(COMPUTED, cents=3), "Money(cents=3)"),
    ],
    ids=range(7),
)
def test_how_a_value_is_shown(value, shown):
    assert result(value).text == shown


def test_reading_a_value_runs_none_of_its_code():
    calls = []

    class Noisy:
        def __init__(self):
            self.size = 1

        def _note(self, *arguments):
            calls.append(arguments)

        total = __class__ = property(_note)
        __repr__ = __str__ = __iter__ = __len__ = __eq__ = __getattr__ = _note

    class Rows(list):
        __iter__ = __len__ = Noisy._note

    numbers = iter([1, 2])
    assert result([Noisy(), Rows([5]), numbers]).text == "[Noisy(size=1), [5], <list_iterator>]"
    assert (calls, list(numbers)) == ([], [1, 2])


@pytest.mark.slow
def test_values_of_common_packages():
    import attrs
    import httpx
    import numpy
    import pydantic
    import requests
    from starlette.responses import JSONResponse

    class Line(pydantic.BaseModel, extra="allow"):
        price: float

    Part = attrs.make_class("Part", ["price"], slots=True)

    def answered(price):
        return httpx.Response(200, json={"price": price}, headers={"date": repr(price)})

    def fetched(price):
        response = requests.Response()
        response.headers["Content-Type"] = "application/json"
        response._content = json.dumps([price]).encode()
        return response

    makers = [
        *(Part, answered, fetched, JSONResponse, numpy.float64),
        lambda price: Line(price=price),
        lambda price: Line(price=1, extra=price),
        lambda price: numpy.array([*range(2000), price, *range(2000)]),
    ]
    for make in makers:
        assert [likeness(read(make(0.3)), read(make(other))) for other in (NEARLY, 0.4)] == [SAME, DIFFERENT]
    single = numpy.float32(0.3)
    assert likeness(read(single), read(numpy.nextafter(single, numpy.float32(1)))) is SAME
    assert likeness(read(numpy.array([1])), read(numpy.array([1.0]))) is DIFFERENT
    assert likeness(read(numpy.int64(3)), 3) is SAME


def test_how_javascript_values_compare():
    money = "new (class Money {{ {} }})()".format
    pairs = [
        (money("net = 0.3"), money("net = 0.1 + 0.2"), SAME),
        (money("#a = 1; get net() { return this.#a; }"), money("_b = 1; get net() { return this._b; }"), SAME),
        (money("#a = 1; get net() { return this.#a; }"), money("net = 2"), DIFFERENT),
        (money("_a = 1"), money("_b = 1; _cache = new Map([[1, 2]])"), SAME),
        (money("_a = 1"), money("_a = 2"), DIFFERENT),
        (money("a = 1; b = 2"), money("a = 1; get b() { process.exit(1); }"), UNKNOWN),
        ("new Map([[1, new Set([0.3])]])", "new Map([[1, new Set([0.1 + 0.2])]])", SAME),
        ("new Float32Array([1, 2])", "new Float32Array([1, 3])", DIFFERENT),
        ("new Uint8Array([1]).buffer", "new Uint8Array([2]).buffer", DIFFERENT),
        ("Object.assign(new Error('a'), { code: 1 })", "Object.assign(new Error('a'), { code: 2 })", DIFFERENT),
        ("[1].values()", "[2].values()", UNKNOWN),
    ]
    script = (javascript.LANGUAGE.probes / "spike_values.js").read_text()
    values = ", ".join(f"[{left}, {right}]" for left, right, _ in pairs)
    script += f"console.log(JSON.stringify([{values}].map((pair) => pair.map(_spike_encoder_({{}}).encode))));"
    printed = subprocess.run([need_program("node"), "-e", script], capture_output=True, check=True).stdout
    found = [likeness(*map(from_json, pair)) for pair in json.loads(printed)]
    assert found == [expected for _, _, expected in pairs]


def test_what_cannot_be_compared_is_neither_alike_nor_different_unless_the_assertion_tells():
    fails, fails_too, holds = (result(iter([]), held) for held in (False, False, True))
    assert not fails.is_like(fails_too)
    assert not fails.differs_from(fails_too)
    assert fails.differs_from(holds)
    assert not result(0.3, held=True).differs_from(result(NEARLY, held=False))


def table(due):
    return Quote({f"column{number}": [1] * 40 + [due if number == 50 else 1, 1] for number in range(100)})


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (table(90), table(100), 'Quote(net={"column50": [...40 more, %s, ...], ...}, ...)'),
        ("a" * 300 + "90" + "b" * 300, "a" * 300 + "100" + "b" * 300, '"...' + "a" * 20 + "%s" + "b" * 37),
        ([0.5] * 2000 + [90.000001], [0.5] * 2000 + [90.000002], "[...2000 more, 90.00000"),
    ],
    ids=["table", "text", "finer than a digest"],
)
def test_a_long_result_shows_and_keeps_the_part_that_differs(old, new, shown):
    before, after = for_the_record(NOTATION, result(old), result(new))
    assert before.text.startswith(shown.replace("%s", "90"))
    assert after.text.startswith(shown.replace("%s", "100"))
    assert before.text != after.text
    assert before.differs_from(after)
    assert len(before.json + after.json) < 5000


def test_a_large_result_with_a_renamed_private_field_is_recorded_as_the_same():
    old, new = ([money(EQUAL_BY.format(name), **{name: 1})] * 500 for name in ("_a", "_b"))
    before, after = for_the_record(NOTATION, result(old), result(new))
    assert before.is_like(after)


def test_only_the_parts_that_vary_between_runs_are_left_out():
    runs = [result({"line": f"{pid} ada paid", "took": pid / 7, "sum": 30}) for pid in (401, 402)]
    steady = steady_result(NOTATION, runs)
    assert steady.text == '{"line": "<varies> ada paid", "took": <varies>, "sum": 30}'
    assert not steady.differs_from(result({"line": "977 ada paid", "took": None, "sum": 30}))
    assert steady.differs_from(result({"line": "977 ada owes", "took": 1, "sum": 30}))
    assert steady.differs_from(result({"line": "977 ada paid", "took": 1, "sum": 31}))
    assert steady_result(NOTATION, [result("a1"), result("b2")]) is None
    assert steady_result(NOTATION, [result(1), Result("raises", error="KeyError")]) is None
