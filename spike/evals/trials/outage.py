"""Telling an outage from an attempt. In an outage, an agent fails before it has done any work, as on a 429.

That says nothing of the agent's skill, so its trial is an error, and is tried again. A step is one `spike verify`.
"""

import re

from spike.evals.trials.fingerprints import Fingerprint, fingerprint
from spike.model.agent_record import AgentRecord
from spike.model.errors import CannotRun
from spike.model.text import one_line
from spike.session.state import Spike
from spike.session.verdict import VerdictInputs

_WIDTH_OF_A_LINE = 200
_LAST_WORDS_WIDTH = 450
_FIRST_PAUSE_SECONDS = 3
_GROWTH_OF_A_PAUSE = 4
_LONGEST_PAUSE_SECONDS = 300
# The ways in which agents say that they have used up what they were allowed. A setting that one quotes, as in
# `--max_turns` or `max_turns=30`, is no such report.
_REPORTS_A_LIMIT = re.compile(
    r"""(?ix)
      (?<!-) max (?:imum)? [ _] (?:number\ of\ | session\ )? (?:turns|steps|iterations|budget)   # error_max_turns
      (?! ["']?\ ?= | ["']: )
    | (?:turn|step|iteration|budget|cost) [ _]? (?:limit\ )? (?:reached|exceeded|exhausted)       # budget reached
    | (?:out\ of | exceeded) \ (?:\w+\ )? (?:turns|steps|budget)                                  # Exceeded USD budget
    """
)


class Outage(CannotRun):
    """The agent failed before it did any work. `output` is its transcript."""

    def __init__(self, agent: AgentRecord, last_words: str, transcript: bytes) -> None:
        # The end is kept, where a traceback names its error.
        lines = [one_line(line, _WIDTH_OF_A_LINE) for line in last_words.splitlines()]
        while len(" ".join(lines)) > _LAST_WORDS_WIDTH:
            del lines[0]
        self.last_words = " ".join(lines)
        said = f"Its last words: {self.last_words}" if self.last_words else "It printed nothing."
        super().__init__(
            f"The agent exited {agent.exit} before it edited a file or took a step. {said}", "", transcript
        )


class WorkWatch:
    """A memory of a spike's files and log from before its agent began, by which any work on them is seen."""

    def __init__(self, spike: Spike) -> None:
        self._spike = spike
        self._log = spike.log.path.read_bytes()
        self._files = self._fingerprint()

    def is_outage(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> bool:
        """Tell whether the agent failed by itself, has left no trace of work, and has not run out of its allowance."""
        if agent.exit == 0 or agent.stopped or inputs.faults or inputs.damage or inputs.put_back:
            return False
        if _REPORTS_A_LIMIT.search(f"{agent.account.stop_reason} {last_words}"):
            return False
        return not self._has_seen_work()

    def _has_seen_work(self) -> bool:
        spike = self._spike
        # An edit that was taken back counts too, or an agent could turn each failed attempt into an error.
        if spike.log.path.read_bytes() != self._log or self._fingerprint() != self._files:
            return True
        return spike.snapshots.take() != spike.task.base

    def _fingerprint(self) -> Fingerprint:
        spike = self._spike
        return fingerprint(spike.root / path for path in spike.store.entries(spike.task.base))


def pause_after(tries: int) -> int:
    """Give the seconds to wait once so many tries in a row have met an outage: 3, 12, 48, 192 and then 300."""
    pause: int = _FIRST_PAUSE_SECONDS * _GROWTH_OF_A_PAUSE ** (tries - 1)
    return min(pause, _LONGEST_PAUSE_SECONDS)
