"""Reading an evidence folder into facts.

The facts are all that the rules may look at to give a verdict. The folder is called a bundle. Its pin holds what was
fixed before the work, and its baseline is the run of the suite on the code before the change.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from spike.checks.counter_tests.record import GIVEN, CounterTestResults, name_in_bundle
from spike.evidence.bundle.observations import read_observations
from spike.evidence.bundle.sources import ChangeList, submission_of
from spike.judge.checks import CHECKS, RUN_LABELS
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.judge.table import RULES_VERSION
from spike.judge.verdict import Verdict
from spike.model import limits
from spike.model.agent_record import AgentRecord
from spike.model.changes import blob_id
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.ignored import IGNORED, UsedIgnoredFiles, as_bundled
from spike.model.pin import is_inside, is_object_id, read_pin, sha256
from spike.model.records import Chain, Close, read_chain
from spike.model.runs import Run
from spike.model.serialization import NewerFormat, decode
from spike.model.submission import digest_of
from spike.model.task import Task
from spike.model.timebox import timebox_of

T = TypeVar("T")
BASELINE = "runs/baseline.json"
_LONGEST_QUOTED_WORD = 20


@frozen
class _StatedVersion:
    """The one key of `verdict.json` that can be read whichever release wrote it."""

    rules_version: int = 1


class Evidence:
    """The records of a bundle. Each is read and checked when it is first asked for, and raises BadData if damaged."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        content = self.required("pin.json")
        self.pin_id = sha256(content)
        self.pin = read_pin(content)
        self.task = self.pin.task

    def read(self, name: str) -> bytes | None:
        """Read one of the bundle's files. Returns None if it is not there."""
        path = self.folder / name
        if not path.is_file():
            return None
        if path.stat().st_size > limits.RECORD_BYTES:
            raise BadData(
                f"{name} is over the limit of {limits.RECORD_BYTES // limits.MIB} MiB; ask for a smaller spike."
            )
        return path.read_bytes()

    def required(self, name: str) -> bytes:
        """Read a file that the bundle must have."""
        content = self.read(name)
        if content is None:
            raise BadData(f"The evidence has no {name}; ask for the whole folder that `spike verdict` wrote.")
        return content

    @cached_property
    def chain(self) -> Chain:
        """The log, in which each record holds the digest of the one before."""
        return read_chain(self.required("loop.jsonl"), self.pin_id)

    @cached_property
    def close(self) -> Close:
        """The log's last record, which names the judged tree."""
        records = self.chain.records
        last = records[-1].event if records and not self.chain.torn else None
        if not isinstance(last, Close) or not is_object_id(last.judged):
            raise BadData("loop.jsonl does not end with the closing record; ask for an intact copy.")
        if self.task.reviewed_tree not in (None, last.judged):
            raise BadData("loop.jsonl closes on another tree than the one reviewed; ask for an intact copy.")
        return last

    @cached_property
    def change_list(self) -> ChangeList:
        """The changed files, as the bundle states them."""
        return decode(ChangeList, self.required("changes.json"), "changes.json")

    @cached_property
    def runs(self) -> dict[str, Run]:
        """The runs in the order in which they were made, each under a name like `runs/0001-base`."""
        names = sorted(f"runs/{path.name}" for path in self.folder.glob("runs/*.json"))
        runs = {name.removesuffix(".json"): decode(Run, self.required(name), name) for name in names}
        for name, run in runs.items():
            if run.label not in RUN_LABELS:
                raise BadData(f"{name}.json is damaged (role has a wrong value); get an intact copy.")
        baseline = self.read(BASELINE)
        if baseline is not None and sha256(baseline) != self.task.measured.baseline_sha256:
            raise BadData(f"{BASELINE} is not the baseline that was pinned; ask for an intact copy.")
        return runs

    @cached_property
    def agent(self) -> AgentRecord | None:
        """What the agent did, if `spike run` started one."""
        return self._optional(AgentRecord, "agent.json")

    @cached_property
    def ignored_files(self) -> UsedIgnoredFiles | None:
        """Which of the files that git ignores were used by the runs."""
        return self._optional(UsedIgnoredFiles, IGNORED)

    @cached_property
    def bundled_task(self) -> Task:
        """The task, with only those ignored files that the bundle holds."""
        return as_bundled(self.task, self.read(IGNORED))

    @cached_property
    def facts(self) -> Facts:
        """All that the judge may know, from the raw records."""
        self.require_known_rules()
        close = self.close
        records = self.chain.records
        submission = submission_of(
            task=self.task,
            pin_id=self.pin_id,
            tree=close.judged,
            listed=self.change_list,
            sources=self._sources(),
            records=records,
        )
        timebox = timebox_of(self.pin, self.chain, close, records[-1].at.elapsed) if self.task.has_clock else None
        return Facts(
            self.task,
            replace(submission, timebox=timebox),
            runs=list(self.runs.values()),
            observations=read_observations(self.read),
            packages=close.packages,
            confinement=close.confinement,
        )

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict that the raw records give. For a rule or a summary newer than `verdict.json`, its own is kept."""
        claimed = self.claimed()
        derived = judge(self.facts, claimed)
        keys = [check.summary_key for check in CHECKS if check.summary_since > derived.rules_version]
        return replace(derived, **{key: getattr(claimed, key) for key in keys if key})

    def counter_tests(self) -> dict[str, bytes]:
        """Read the files of the counter-tests, by the names that their record has for them."""
        results = self.facts.record(CounterTestResults)
        files = {}
        for name, digest in results.files.items() if results else ():
            content = self.read(name_in_bundle(name)) if is_inside(name) else None
            if content is None or sha256(content) != digest:
                raise BadData("counter-tests/ does not hold the tests that were run; ask for an intact copy.")
            files[name] = content
        given = {name.removeprefix(GIVEN): content for name, content in files.items() if name.startswith(GIVEN)}
        if given and digest_of(given) != self.task.counter_tests_sha256:
            raise BadData("counter-tests/ does not hold the tests that were pinned; ask for an intact copy.")
        return files

    def require_known_rules(self) -> None:
        """Raise NewerFormat if the bundle was judged by later rules than this release has.

        Ask before the other records are read, since later rules may have made runs of kinds that are unknown here.
        """
        stated = decode(_StatedVersion, self.required("verdict.json"), "verdict.json")
        version = max(stated.rules_version, self.task.rules_version)
        if version > RULES_VERSION:
            raise NewerFormat(f"This verdict has version {version} of the rules, a later one; upgrade spike.")

    def claimed(self) -> Verdict:
        """Read the verdict that the bundle states, which its records may not bear out."""
        return decode(Verdict, self.required("verdict.json"), "verdict.json")

    def inconsistency(self) -> str | None:
        """Say how the stated verdict differs from what the bundle's own records give. Returns None if it does not."""
        claimed = self.claimed()
        derived = self.verdict
        verdict_word = self.required("verdict.txt").decode(errors="replace").strip()[:_LONGEST_QUOTED_WORD]
        for stated in (claimed.verdict, verdict_word):
            if stated != derived.verdict:
                return f"the bundle says {stated}, but its own records give {derived.verdict}"
        if (claimed.reasons, claimed.pin, claimed.id) != (derived.reasons, derived.pin, derived.id):
            return "verdict.json gives other reasons, or another pin, than the bundle's own records"
        for check in CHECKS:
            key = check.summary_key
            if key and getattr(claimed, key) != getattr(derived, key):
                return f"verdict.json gives another {key} than {check.name}.json"
        return None

    def _optional(self, kind: type[T], name: str) -> T | None:
        content = self.read(name)
        return None if content is None else decode(kind, content, name)

    def _sources(self) -> dict[str, bytes]:
        """Read the contents that the rules look at. Each is named by its git blob id, so an edit shows."""
        sources = {path.name: self.required(f"sources/{path.name}") for path in self.folder.glob("sources/*")}
        for blob, content in sources.items():
            if blob_id(content) != blob:
                raise BadData(f"sources/{blob} was edited; ask for an intact copy.")
        return sources
