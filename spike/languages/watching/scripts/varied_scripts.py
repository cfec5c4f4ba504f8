"""Tests in a script, which a probe runs again with other inputs.

A *script* is a file in Python or JavaScript, and the *probe* is spike's code inside the test runner. A *variant* is a
test with other values for some of its inputs. A *trace* records what one run of a variant gave and saw.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from tree_sitter import Node

from spike.languages import language_of
from spike.languages.runners.probe_events import json_lines
from spike.languages.syntax.trees import ancestors, field_text, line_of, parse
from spike.languages.watching.orders import RunContext, VaryOrders
from spike.languages.watching.pasted_tests import Occasion, PastedTest
from spike.languages.watching.records import Assertion, site_key
from spike.languages.watching.scripts.changed_statements import changed_statements
from spike.languages.watching.scripts.copying import copy_of_test
from spike.languages.watching.scripts.examples import FAILS, HOLDS, ExampleWriter
from spike.languages.watching.scripts.operands import Operands
from spike.languages.watching.scripts.reader import ScriptReader
from spike.languages.watching.scripts.recorded_inputs import with_inputs_alone
from spike.languages.watching.scripts.reporting import Rewriter
from spike.languages.watching.scripts.sites import SiteFinder
from spike.languages.watching.varied_tests import RAISES_NOTHING, VariedTests
from spike.model.serialization import from_data
from spike.model.test_id import TestId
from spike.model.text import one_line
from spike.model.traces import Arrival, Error, Given, Seen, Taken, Trace
from spike.model.values import Value, from_json

_PASTED = re.compile(rb"nearby[_ ](\d{1,6})\b")  # in the name of an example's test


class VariedScripts(VariedTests):
    """What both languages share. Each supplies its parts, and says in `prepare` how its probe is started."""

    reader_class: type[ScriptReader]
    site_finder_class: type[SiteFinder]
    rewriter: Rewriter
    example_writer: type[ExampleWriter]

    def __init__(self, sources: Mapping[str, bytes], names: Collection[str]) -> None:
        """`sources` are the test files and their helpers. `names` are the tests, as they are declared."""
        self._sources = sources
        self._reader = self.reader_class()  # of its own, since it learns which of these operands are expected
        roots = {path: root for path, source in sources.items() if (root := parse(path, source))}
        self._assertions = {
            path: self._reader.assertions_under(root) + self._reader.checks_by_libraries(root)
            for path, root in roots.items()
        }
        finder = self.site_finder_class(self._reader, list(roots.values()), names)
        self._operands = Operands(self._reader, finder.origins, chain.from_iterable(self._assertions.values()))

        sites = finder.sites_in({path: (root, self._assertions[path]) for path, root in roots.items()})
        for key in self._operands.expected_among(sites, for_good=True):
            del sites[key]
        self.rewritten: dict[str, bytes] = {}
        for path, source in sources.items():
            its_sites = {key: site for key, site in sites.items() if key == site_key(path, site.node)}
            self.rewritten[path] = self.rewriter.with_inputs_varied(path, source, its_sites)
        self._examples = self.example_writer(self._reader, sites)
        super().__init__(sites, self._examples.notation)

    def probe_orders(self, context: RunContext, orders: VaryOrders) -> dict[str, object]:
        """Spell the orders as both languages' `spike_nearby` read them."""
        variants_by_test: dict[str, list[object]] = {}
        for variant in orders.variants or ():
            inputs = [(given.site, given.turn, given.value) for given in variant.inputs]
            variants_by_test.setdefault(variant.test, []).append((variant.number, inputs))
        return {
            "events": str(orders.events),
            "root": str(context.root),
            "temporary": str(context.folder / "t"),
            "tests": orders.tests,
            "variants": None if orders.variants is None else variants_by_test,
            "times": orders.budget.times,
            "limit": orders.budget.limit,
            "seconds": orders.budget.seconds,
            "circumstances": {"clock": orders.circumstances.clock, "seeds": orders.circumstances.seeds},
        }

    def changed_statements(self, context: RunContext, orders: VaryOrders) -> dict[str, list[Node]]:
        """Find, in each changed file of these tests' language, the statements at which a run's arrivals are noted."""
        languages = set(map(language_of, self._sources))
        return {
            path: changed_statements(path, context.read(path), lines)
            for path, lines in orders.changed_lines.items()
            if language_of(path) in languages and path not in self._sources
        }

    def read_traces(self, context: RunContext, orders: VaryOrders) -> list[Trace]:
        traces: list[Trace] = []
        for event in json_lines(orders.events):
            with suppress(ValueError, KeyError):  # the project's code can write to the file too
                if "test" in event:  # a run begins; its id is not masked, since a later run is asked for it
                    traces.append(from_data(Trace, event))
                elif traces:
                    self._add_event(traces[-1], json.loads(context.masker.text(json.dumps(event))))
        return traces

    def expected_sites(self) -> set[str]:
        return self._operands.expected_among(self.sites)

    def with_inputs_alone(self, recorded: Sequence[Trace]) -> list[Trace]:
        return with_inputs_alone(recorded, self.sites, self._operands)

    def correct_operands(self, on_base: Sequence[Trace], on_change: Sequence[Trace]) -> bool:
        before = self._operand_values(on_base)
        steady = {run: values for run, values in self._operand_values(on_change).items() if len(values) == 1}
        altered = {run[0] for run, values in steady.items() if before.get(run, values) != values}
        corrections = [
            self._operands.correct(comparison, altered.intersection(comparison.operands))
            for assertion in chain.from_iterable(self._assertions.values())
            for comparison in assertion.comparisons
        ]
        return any(corrections)

    def observed(self, seen: Seen) -> Value | Error:
        if seen.error:
            return seen.error
        assertion = self._assertion_named(seen.assertion)
        if assertion and assertion.expects_error:
            return Error("", "raises") if seen.held else ("repr", RAISES_NOTHING)
        values = self._observed_values(assertion, seen) if assertion else []
        if not values:
            return ("repr", HOLDS if seen.held else FAILS)
        return values[0] if len(values) == 1 else ("tuple", *values)

    def call(self, assertion: str | None, inputs: list[Given]) -> str:
        return self._examples.call(self._assertion_named(assertion), inputs)

    def example(self, occasion: Occasion) -> PastedTest | None:
        target = self._assertion_named(occasion.assertion)
        test = target and (target.test or self._declaration(TestId(occasion.test)))
        if not (target and test):
            return None
        paths = {TestId(occasion.test).file, occasion.assertion.rpartition(":")[0]}
        assertions = [assertion for path in paths for assertion in self._assertions_in(path)]
        # The user may have kept the examples of an earlier verdict.
        taken = [int(number) for path in paths for number in _PASTED.findall(self._sources.get(path, b""))]
        numbered = replace(occasion, number=occasion.number + max(taken, default=0))
        return copy_of_test(self._examples, test, target, assertions, numbered)

    def _declaration(self, test: TestId) -> Node | None:
        """Find where a trace's test is declared. Of several with its name, one in its own class is preferred."""
        declared = self._reader.tests_in(test.file, self._sources.get(test.file, b""))
        names = (test.without_case.last_name, TestId(self.declaration_of(test)).name)
        named = [node for node in declared if self._reader.name_of_test(node) in names]
        in_its_class = [
            node for node in named if any(field_text(owner, "name") in test.names for owner in ancestors(node))
        ]
        return next(iter(in_its_class or named), None)

    def _add_event(self, trace: Trace, event: dict[str, Any]) -> None:
        if "left_out" in event:
            trace.left_out.append(self._clause_for(str(event["left_out"]), str(event["key"]), str(event["excess"])))
        elif "assertion" in event:
            trace.events.append(from_data(Seen, event))
        elif "branch" in event:
            trace.taken.append(Taken(str(event["branch"]), after=len(trace.events)))
        elif "arrival" in event:
            trace.arrivals.append(Arrival(str(event["arrival"]), after=len(trace.events)))
        elif "site" in event:
            given = from_data(Given, event)
            if given.site in self.sites:
                trace.events.append(given)
        else:
            ending = from_data(Trace, {"test": "", "variant": 0} | event)
            trace.error = ending.error
            trace.seconds = ending.seconds
            trace.draws = ending.draws

    def _clause_for(self, what: str, key: str, excess: str) -> str:
        """Say which input, operand or assertion was past a limit, as in "an input at a.py:5 is nested ..."."""
        found = self.sites.get(key) if what == "input" else self._assertion_named(key)
        path = key.rpartition(":")[0]
        place = f"{path}:{line_of(found.node)}" if found else path
        return one_line(f"an {what} at {place} {excess}")

    def _observed_values(self, assertion: Assertion, seen: Seen) -> list[Value]:
        values = []
        for index, comparison in enumerate(assertion.comparisons):
            observed = self._reader.observed_operands(assertion, comparison)
            for operand, encoded in zip(comparison.operands, seen.values.get(str(index), ()), strict=False):
                if operand in observed:
                    values.append(from_json(encoded))
        return values

    def _operand_values(self, traces: Sequence[Trace]) -> dict[tuple[Node, str, int], set[str]]:
        """Gather what each operand was in these runs, by the operand, its test and its turn."""
        values: dict[tuple[Node, str, int], set[str]] = {}
        for trace in traces:
            for seen in (event for event in trace.events if isinstance(event, Seen) and not event.error):
                assertion = self._assertion_named(seen.assertion)
                for index, comparison in enumerate(assertion.comparisons if assertion else ()):
                    for operand, encoded in zip(comparison.operands, seen.values.get(str(index), ()), strict=False):
                        values.setdefault((operand, trace.test, seen.turn), set()).add(encoded)
        return values

    def _assertion_named(self, name: str | None) -> Assertion | None:
        path, _, number = (name or "").rpartition(":")
        assertions = self._assertions_in(path)
        return assertions[int(number)] if number.isdecimal() and int(number) < len(assertions) else None

    def _assertions_in(self, path: str) -> list[Assertion]:
        return self._assertions.get(path, [])
