"""Reading an evidence folder into facts. The verdict and every replay go through here."""

from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Literal

from spike.model import limits
from spike.model.chain import Chain, read_chain
from spike.model.changes import Delta, blob_id, classify
from spike.model.errors import BadData
from spike.model.facts import Facts
from spike.model.frozen import frozen
from spike.model.loop import steps_of, tree_to_judge
from spike.model.pin import is_object_id, read_pin, sha256
from spike.model.records import Abandoned, Close, Torn
from spike.model.runs import Run
from spike.model.shape import decode
from spike.rules.judge import Verdict, judge

BASELINE = "runs/baseline.json"


@frozen
class ChangeList:
    """`changes.json`. The contents that rules read are in `sources/`, by git blob id."""

    pinned_test: str
    deltas: list[Delta]


@frozen
class AgentRecord:
    """`agent.json`: what the agent did under `spike run`, partly in its own words. No rule reads it."""

    command: list[str]
    exit: int
    seconds: float
    stopped: Literal["deadline", "interrupt"] | None = None
    turns: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    stop_reason: str | None = None
    permission_denials: list[str] = field(default_factory=list)


class Evidence:
    def __init__(self, folder: Path, preview: bool = False) -> None:
        self.folder = folder
        self._preview = preview
        content = self.required("pin.json")
        self.pin_id, self.pin = sha256(content), read_pin(content)

    def read(self, name: str) -> bytes | None:
        path = self.folder / name
        if not path.is_file():
            return None
        if path.stat().st_size > limits.RECORD_BYTES:
            raise BadData(
                f"{name} is over the limit of {limits.RECORD_BYTES // limits.MIB} MiB; ask for a smaller spike."
            )
        return path.read_bytes()

    def required(self, name: str) -> bytes:
        content = self.read(name)
        if content is None:
            raise BadData(f"The evidence has no {name}; ask for the whole folder that `spike verdict` wrote.")
        return content

    @cached_property
    def chain(self) -> Chain:
        return read_chain(self.required("loop.jsonl"), self.pin_id)

    @cached_property
    def close(self) -> Close:
        last = self.chain.records[-1].event if self.chain.records and not self.chain.torn else None
        if not isinstance(last, Close) or not is_object_id(last.judged):
            raise BadData("loop.jsonl does not end with the closing record; ask for an intact copy.")
        return last

    @cached_property
    def change_list(self) -> ChangeList:
        return decode(ChangeList, self.required("changes.json"), "changes.json")

    @cached_property
    def runs(self) -> dict[str, Run]:
        """By file name without its suffix, in the order they ran."""
        names = sorted(f"runs/{path.name}" for path in self.folder.glob("runs/*.json"))
        runs = {name.removesuffix(".json"): decode(Run, self.required(name), name) for name in names}
        baseline = self.read(BASELINE)
        if baseline is not None and sha256(baseline) != self.pin.measured.baseline_sha256:
            raise BadData(f"{BASELINE} is not the baseline that was pinned; ask for an intact copy.")
        return runs

    @cached_property
    def agent(self) -> AgentRecord | None:
        content = self.read("agent.json")
        return None if content is None else decode(AgentRecord, content, "agent.json")

    @cached_property
    def facts(self) -> Facts:
        pin, close, records = self.pin, self.close, self.chain.records
        steps, elapsed = steps_of(pin, records), records[-1].at.elapsed
        faults = list(self.chain.faults)
        if not faults and close.judged != tree_to_judge(pin, steps, elapsed, close.present):
            faults.append("the judged tree is not the one that the log calls for")
        sources = self._sources()
        return Facts(
            pin=pin,
            pin_id=self.pin_id,
            steps=steps,
            log_faults=faults,
            close=close,
            elapsed=elapsed,
            changes=classify(pin, self.change_list.deltas, sources, records),
            pinned_source=sources.get(self.change_list.pinned_test),
            runs=list(self.runs.values()),
            torn_records=sum(isinstance(record.event, Torn) for record in records),
            abandoned=next((record.event for record in records if isinstance(record.event, Abandoned)), None),
            preview=self._preview,
        )

    @cached_property
    def verdict(self) -> Verdict:
        """Derived from the raw records, never read from `verdict.json`."""
        return judge(self.facts)

    def claimed(self) -> Verdict:
        return decode(Verdict, self.required("verdict.json"), "verdict.json")

    def misstatement(self) -> str | None:
        """How what the bundle says differs from what its own records give."""
        claimed, derived = self.claimed(), self.verdict
        word = self.required("verdict.txt").decode(errors="replace").strip()[:20]
        if {claimed.verdict, word} != {derived.verdict}:
            said = claimed.verdict if claimed.verdict != derived.verdict else word
            return f"the bundle says {said}, but its own records give {derived.verdict}"
        if (claimed.reasons, claimed.pin, claimed.id) != (derived.reasons, derived.pin, derived.id):
            return "verdict.json gives other reasons, or another pin, than the bundle's own records"
        return None

    def _sources(self) -> dict[str, bytes]:
        sources = {path.name: self.required(f"sources/{path.name}") for path in self.folder.glob("sources/*")}
        for blob, content in sources.items():
            if blob_id(content) != blob:
                raise BadData(f"sources/{blob} was edited; ask for an intact copy.")
        return sources
