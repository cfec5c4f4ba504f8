"""Tests in a compiled language. Each variant is a copy of the test with one assertion left in.

So a file is compiled only once for all its variants. Each copy then runs in a process of its own.

A *variant* is a test with other values for some of its inputs, and a *site* is the literal that gives one. A *trial* is
what a copy keeps: one assertion, or one row of a table. A *trace* records what one run gave and saw.
"""

import json
import re
from collections.abc import Collection, Mapping

from tree_sitter import Node

from spike.languages.runners.probe_events import json_lines
from spike.languages.syntax.trees import ancestors, field_text
from spike.languages.watching.copy_reader import CopyReader, Trial
from spike.languages.watching.notation import Notation
from spike.languages.watching.orders import Preparation, RunContext, VaryOrders
from spike.languages.watching.records import Site, site_key
from spike.languages.watching.rewriting import spliced
from spike.languages.watching.varied_tests import LONGEST_CALL, VariedTests
from spike.model.test_id import TestId
from spike.model.text import one_line
from spike.model.traces import AS_WRITTEN, Error, Given, Seen, Trace, Variant
from spike.model.values import Value, from_json, text_of

_ADDRESS = re.compile(r"0x[0-9a-f]+")
# The two operands of a failed comparison, on lines such as `  left: 3` and ` right: 4`.
_OPERANDS = re.compile(r"(?m)^ +left: (?P<left>.*)\n +right: (?P<right>.*)")
# What a signed integer of 8 and of 16 bits cannot hold, and a safe bound for a larger one.
_INTEGER_BOUNDS = (1 << 7, 1 << 15)
_LARGEST_INTEGER_BOUND = 1 << 62
_LARGEST_BYTE = 255


class CopiedTests(VariedTests):
    """A trace's test, and its one assertion, are both named `FILE::FUNCTION[NUMBER]`, after the function's trial."""

    def __init__(self, reader: CopyReader, sources: Mapping[str, bytes], names: Collection[str]) -> None:
        self._reader = reader
        self._sources = sources
        self._trials: dict[str, Trial] = {}
        for path, source in sources.items():
            for test in reader.tests_in(path, source, names):
                for number, trial in enumerate(reader.trials_of(test)):
                    self._trials[TestId.of(path, f"{field_text(test, 'name')}[{number}]")] = trial
        sites: dict[str, Site] = {}
        self._inputs: dict[str, list[Given]] = {}  # by trial
        self._members: dict[str, list[Node]] = {}  # by site, of each long list
        for test_id, trial in self._trials.items():
            self._inputs[test_id] = []
            for literals in reader.by_list(trial.test, trial.inputs, trial.subject):
                sites |= self._add_input(test_id, literals)
        super().__init__(sites, Notation())

    def as_written(self) -> list[Trace]:
        traces = []
        for test, inputs in self._inputs.items():
            traces.append(Trace(test, AS_WRITTEN, [*inputs, Seen(test, 0, held=True)], error=None))
        return traces

    def can_run(self, variant: Variant) -> bool:
        """Tell whether the copy would compile."""
        for given in variant.inputs:
            old = self._reader.value_of(self.sites[given.site].node)
            if type(old) is int and not _fits_the_type_of(old, from_json(given.value)):
                return False
        return True

    def prepare(self, context: RunContext, orders: VaryOrders) -> Preparation:
        variants = orders.variants or []
        probe_orders = {
            "events": str(orders.events),
            "copies": [self._name_of_copy(variant) for variant in variants],
            "as_written": [self._name_of_copy(variant) for variant in variants if variant.number == AS_WRITTEN],
            "times": orders.budget.times,
            "limit": orders.budget.limit,
            "seconds": orders.budget.seconds,
        }
        files = {path: context.read(path) for path in self._sources}
        return Preparation({"spike_copies": probe_orders}, self.with_copies(files, variants))

    def with_copies(self, files: Mapping[str, bytes], variants: Collection[Variant]) -> dict[str, bytes]:
        """Put each variant's copy after its test. That is found by its text, as it may have moved in the file."""
        extended = dict(files)
        for variant in variants:
            path = _file_of(variant.test)
            original = self._trials[variant.test].test.text or b""
            copy = self._copy(variant.test, variant.inputs, self._name_of_copy(variant))
            extended[path] = extended[path].replace(original, original + f"\n{copy}\n".encode(), 1)
        return extended

    def read_traces(self, context: RunContext, orders: VaryOrders) -> list[Trace]:
        variants = {self._name_of_copy(variant): variant for variant in orders.variants or []}
        traces = []
        for event in json_lines(orders.events):
            variant = variants.get(str(event.get("copy")))
            if variant and isinstance(event.get("status"), int):
                output = _ADDRESS.sub("_", context.masker.text(str(event.get("output"))))
                trace = self.trace_of(variant, event["status"], output)
                if isinstance(event.get("seconds"), float) and event["status"] >= 0:
                    trace.seconds = event["seconds"]
                traces.append(trace)
        return traces

    def trace_of(self, variant: Variant, status: int, output: str) -> Trace:
        """Make a trace from how a copy's process ended. A negative status means that it was killed."""
        if operands := _OPERANDS.search(output):
            trial = self._trials[variant.test]
            expects_on_the_left = trial.expected and trial.expected[0].start_byte < trial.subject[0]
            observed = operands["right" if expects_on_the_left else "left"]
        elif error := self._error_of(variant, status, output):
            return Trace(variant.test, variant.number, list(variant.inputs), error)
        else:
            observed = _without_inputs("; ".join(self._reader.failure_messages(output)) or "fails", variant.inputs)
        seen = Seen(variant.test, 0, held=not status, values={"0": [observed]} if status else {})
        return Trace(variant.test, variant.number, [seen], error=None)

    def observed(self, seen: Seen) -> Value | Error:
        if seen.error:
            return seen.error
        return ("repr", self._trials[seen.assertion].when_held if seen.held else seen.values["0"][0])

    def expected(self, seen: Seen) -> Value:
        values = [self._reader.value_of(node) for node in self._trials[seen.assertion].expected]
        return values[0] if len(values) == 1 else ("tuple", *values)

    def call(self, assertion: str | None, inputs: list[Given]) -> str:
        test = assertion or ""
        trial = self._trials[test]
        site = self.sites[inputs[-1].site].node
        span = trial.subject
        if site.start_byte < span[0]:  # an earlier statement gives it
            body = self._reader.body_of(trial.test)
            span = next(node for node in ancestors(site) if node.parent == body).byte_range
        return one_line(spliced(self._sources[_file_of(test)], span, self._literals_for(inputs)), LONGEST_CALL)

    def _add_input(self, test: str, literals: list[Node]) -> dict[str, Site]:
        """Note an input of a trial, and return its site.

        A long list counts as a tuple of its literals, since its length may be part of its type.
        """
        if len(literals) == 1:
            node = literals[0]
            value = self._reader.value_of(node)
        else:
            node = literals[0].parent or literals[0]
            members = [literal for literal in literals if not self._reader.is_a_key(literal)]
            value = ("tuple", *map(self._reader.value_of, members))
            self._members[site_key(_file_of(test), node)] = members
        key = site_key(_file_of(test), node)
        self._inputs[test].append(Given(key, 0, json.dumps(value)))
        return {key: Site(node)}

    def _name_of_copy(self, variant: Variant) -> str:
        """Make a name that every runner takes for a test's, and that is no part of another copy's."""
        return f"Test_spike_{list(self._trials).index(variant.test)}_{variant.number + 1}_"

    def _copy(self, test: str, inputs: list[Given], name: str) -> str:
        trial = self._trials[test]
        name_node = trial.test.child_by_field_name("name") or trial.test
        replacements = {**self._literals_for(inputs), **trial.switched_off, name_node: name}
        function = spliced(self._sources[_file_of(test)], trial.test.byte_range, replacements)
        return self._reader.heading_of_a_copy(trial.test) + function

    def _literals_for(self, inputs: list[Given]) -> dict[Node, str]:
        literals = {}
        for given in inputs:
            value = from_json(given.value)
            if given.site in self._members:
                for node, member in zip(self._members[given.site], value[1:], strict=True):
                    old = self._reader.value_of(node)
                    if member != old:
                        literals[node] = self._reader.literal_like(node, _member_that_fits(old, member))
            else:
                node = self.sites[given.site].node
                literals[node] = self._reader.literal_like(node, value)
        return literals

    def _error_of(self, variant: Variant, status: int, output: str) -> Error | None:
        """Tell why a copy ended without coming to its assertion, if it did."""
        panic = self._reader.panic_in(output)
        if status < 0:
            return panic or Error("", "it does not end")
        test_file = _file_of(variant.test).rpartition("/")[2]
        if status and panic and not panic.place.startswith(test_file):
            return panic
        return None


def _file_of(test: str) -> str:
    return TestId(test).file


def _fits_the_type_of(old: int, new: int) -> bool:
    """Guess whether a number fits where another did. The type is unknown, so it must keep its sign and its size."""
    if old >= 0 and new < 0:
        return False
    bound = next((bound for bound in _INTEGER_BOUNDS if abs(old) < bound), _LARGEST_INTEGER_BOUND)
    return abs(new) < bound


def _member_that_fits(old: Value, new: Value) -> Value:
    """Give a list's new member, or a number beside the old one if it may not fit. A list may well be of bytes."""
    if type(old) is not int or (_fits_the_type_of(old, new) and not old <= _LARGEST_BYTE < new):
        return new
    return old - 1 if old > 0 else old + 1


def _without_inputs(message: str, inputs: list[Given]) -> str:
    """Blank out the inputs, since a message that only repeats its input is no other result."""
    for given in inputs:
        spelt = text_of(from_json(given.value))
        if len(spelt) > 1:
            message = message.replace(spelt, "_")
    return message
