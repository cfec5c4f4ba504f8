"""What the reports show, taken from the evidence."""

import base64
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from spike.checks.changed_code import production_changes
from spike.checks.coverage.lines import unexecuted
from spike.checks.red_green.record import RedGreenRuns
from spike.evidence.bundle.checksums import SIGNATURE
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.writing import step_diff_name, step_output_name
from spike.evidence.report.line_notes import LineNote, line_notes
from spike.judge.facts import Facts
from spike.judge.table import ONLY_IN_A_TIMED_SPIKE
from spike.judge.wording import causes, findings, in_a_sentence
from spike.languages import is_readable
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import node_of_test
from spike.model.frozen import frozen
from spike.model.runs import RED, pinned_failure
from spike.model.task import Task
from spike.model.text import with_short_rulers
from spike.model.timebox import Step, health_of
from spike.model.unified_diff import DiffLine, FileDiff, parse_diff, size_of
from spike.system.files import files_under

SHOWN_STEPS = 100
_SHOWN_FILES = 300
_UNFOLDED_LINES = 600
_DIFF_LINES = 10_000
_STEP_DIFF_LINES = 300
_OUTPUT_BYTES = 12_000
_EMBEDDED_BYTES = 16 * 1024 * 1024
_IMAGES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}
_FAILING_RUNS = {
    "regression": ("suspects", "suite", "related", "project"),
    "reference-test-failing": ("reference-tests", "suite"),
    "new-test-failing": ("submitted", "suite"),
    "holdout-failed": ("holdout",),
}
SHOWN_TESTS = 30
_SHOWN_LINES = 150


@frozen
class ShownTest:
    test: str
    source: FileDiff
    before: str
    now: str | None  # how it still fails


def shown_tests(facts: Facts) -> list[ShownTest]:
    return [_claim(task, facts) for task in facts.task.singly()[:SHOWN_TESTS]]


def _claim(task: Task, facts: Facts) -> ShownTest:
    results = next((run.results for run in RedGreenRuns.of(facts).on_base), None)
    red = [
        test for test, outcome in (results.tests.items() if results else ()) if task.selects(test) and outcome in RED
    ]
    if results is None:
        before = "not run"
    else:
        before = results.why(red[0] if red else next(filter(task.selects, results.tests), task.test))
    selected, was_red = ([*filter(task.selects, tests)] for tests in (task.measured.selected, task.measured.red))
    alone = replace(task, measured=replace(task.measured, selected=selected, red=was_red))
    failures = (pinned_failure(alone, run) for run in RedGreenRuns.of(facts).on_change)
    now = next(filter(None, failures), None) if RedGreenRuns.of(facts).on_change else "not run"
    source = _source(task, facts.submission.pinned_sources.get(task.test_file, b""))
    return ShownTest(task.test, source, before, now and now.removeprefix(task.test).strip())


def _source(task: Task, content: bytes) -> FileDiff:
    """The test alone if it can be found, else its file."""
    names = (bare_name(task.test), task.test_name.partition("::")[0], task.test_name.rpartition(".")[2])
    nodes = (node_of_test(task.test_file, content, name) for name in names if name and is_readable(task.test_file))
    lines = content.decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    first, last = 0, len(lines)
    if node := next(filter(None, nodes), None):
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        first, last = whole.start_point[0], whole.end_point[0] + 1
    shown = [DiffLine("same", first + at, text[:2000]) for at, text in enumerate(lines[first:last][:_SHOWN_LINES], 1)]
    return FileDiff(task.test_file, lines=shown, is_cut=last - first > _SHOWN_LINES)


@frozen
class StepView:
    step: Step
    command: str
    output: str
    diff: list[FileDiff]


@frozen
class FileView:
    diff: FileDiff
    marks: dict[int | None, list[LineNote]]
    levels: Sequence[str]
    is_open: bool


@frozen
class Artifact:
    name: str
    size: int
    image: str | None = None  # a data URL
    text: str | None = None


class View:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.pin, self.facts, self.verdict = evidence.pin, evidence.facts, evidence.verdict
        self.task, self.agent, self.all_steps = evidence.task, evidence.agent, self.facts.submission.steps
        self.health = health_of(self.all_steps, self.task.base, evidence.close.judged)
        self.caveat, self.is_signed = self.task.caveat, (evidence.folder / SIGNATURE).is_file()
        self.unexecuted = unexecuted(self.facts) or {}
        self.started = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(self.task.started))
        self.elapsed = evidence.chain.records[-1].at.elapsed
        with open(evidence.folder / "code.diff", "rb") as lines:
            self.diff = parse_diff(lines, _DIFF_LINES)
        self.why, self.fired = in_a_sentence(self.verdict), findings(self.verdict)
        self.ignored_files = evidence.ignored_files.files if evidence.ignored_files else []
        self.causes, self.size = causes(self.verdict), size_of(self.diff)
        left_out = () if self.task.has_clock else ONLY_IN_A_TIMED_SPIKE
        self.rules = [row for row in self.verdict.rules if row.status != "not-checked" or row.id not in left_out]

    @cached_property
    def claims(self) -> list[ShownTest]:
        return shown_tests(self.facts)

    @cached_property
    def files(self) -> list[FileView]:
        """The code before its tests, and within each those with findings first. Long ones are folded."""
        marks, code = defaultdict[str, list[LineNote]](list), {change.path for change in production_changes(self.facts)}
        for mark in line_notes(self.facts, self.verdict):
            marks[mark.file].append(mark)
        found, room = [], _UNFOLDED_LINES
        for diff in sorted(self.diff, key=lambda diff: (diff.path not in code, not marks[diff.path]))[:_SHOWN_FILES]:
            shown, by_line = {line.number for line in diff.lines}, defaultdict[int | None, list[LineNote]](list)
            for mark in dict.fromkeys(marks[diff.path]):
                by_line[mark.line if mark.line in shown else None].append(mark)
            is_open = len(diff.lines) <= room and bool(diff.path in code or by_line or not code)
            room -= len(diff.lines) * is_open
            found.append(FileView(diff, dict(by_line), sorted({mark.level for mark in marks[diff.path]}), is_open))
        return found

    @cached_property
    def anchors(self) -> dict[tuple[str, str], str]:
        """For each rule, and each thing that it says, the id of the first line or file that is marked with it."""
        found: dict[tuple[str, str], str] = {}
        for number, file in enumerate(self.files, 1):
            for line, marks in file.marks.items():
                for key in (key for mark in marks for key in ((mark.rule, ""), (mark.rule, mark.said))):
                    found.setdefault(key, f"file-{number}" + f"-line-{line}" * bool(line))
        return found

    def failure(self, rule: str) -> str:
        """The runner's output, from the narrowest run in which the rule's tests failed."""
        if rule in ("test-failing", "flaky"):
            return _from_the_first_failure(self.text("pytest.out"))
        for role in _FAILING_RUNS.get(rule, ()):
            for name, run in self._evidence.runs.items():
                has_failed = run.results.load_errors or not {*RED}.isdisjoint(run.results.tests.values())
                if run.label == role and has_failed:
                    return _from_the_first_failure(self.text(f"{name}.out"))
        return ""

    @cached_property
    def steps(self) -> list[StepView]:
        return [self._step(step) for step in self.all_steps[-SHOWN_STEPS:]]

    @cached_property
    def artifacts(self) -> list[Artifact]:
        found, room = [], _EMBEDDED_BYTES
        for name in files_under(self._evidence.folder / "artifacts"):
            content = self._evidence.required(f"artifacts/{name}")
            kind = next((kind for start, kind in _IMAGES.items() if content.startswith(start)), None)
            if kind and len(content) <= room:
                room -= len(content)
                found.append(
                    Artifact(name, len(content), image=f"data:{kind};base64,{base64.b64encode(content).decode()}")
                )
            else:
                found.append(Artifact(name, len(content), text=None if b"\0" in content[:8000] else excerpt(content)))
        return found

    @property
    def checks(self) -> list[tuple[str, bool, str]]:
        runs = self._evidence.runs.items()
        return [(run.command, run.succeeded, self.text(f"{name}.out")) for name, run in runs if run.label == "check"]

    def text(self, name: str) -> str:
        return excerpt(self._evidence.read(name) or b"")

    def _step(self, step: Step) -> StepView:
        outputs = (step.end.stdout, step.end.stderr) if step.end else ()
        output = "".join(self.text(step_output_name(output.kept)) for output in outputs if output and output.kept)
        diff = (self._evidence.read(step_diff_name(step.number)) or b"").split(b"\n")
        return StepView(step, shlex.join(step.begin.command), output, parse_diff(diff, _STEP_DIFF_LINES))


def _from_the_first_failure(output: str) -> str:
    """Without the list of plugins and the progress that pytest prints first."""
    return with_short_rulers(re.split(r"(?m)^(?==+ (?:FAILURES|ERRORS) =+$)", output, maxsplit=1)[-1])


def excerpt(content: bytes) -> str:
    if len(content) > _OUTPUT_BYTES:
        content = content[: _OUTPUT_BYTES // 3] + b"\n[...]\n" + content[-2 * _OUTPUT_BYTES // 3 :]
    return content.decode(errors="replace")
