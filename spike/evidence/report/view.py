"""Everything that the templates of a verdict may show: the page, the Markdown and the comment for a tracker.

It is read from the bundle, a verdict's folder of evidence. A row is one rule's result. A timed spike has steps, one for
each `spike verify`; a review, which judges a finished change, has none.
"""

import time
from functools import cached_property

from spike.checks.red_green.check import test_failing
from spike.checks.timebox import overtime
from spike.evidence.bundle.checksums import SIGNATURE
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report import outputs
from spike.evidence.report.changed_files import ChangedFile, anchors_of_notes, changed_files
from spike.evidence.report.claims import Claim, claims
from spike.judge.table import ONLY_IN_A_TIMED_SPIKE, RULE_BY_ID
from spike.judge.verdict import Row
from spike.judge.wording import causes, findings, in_a_sentence, sections_of
from spike.model.advice import NEW_SPIKE_ADVICE
from spike.model.pin import short_pin
from spike.model.timebox import health_of
from spike.model.unified_diff import parse_diff, size_of

_MOST_DIFF_LINES = 10_000
_MOST_STEPS = 100


class View:
    """A bundle, as a template reads it. What only some templates show is worked out when it is first asked for."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

        # What was judged.
        self.pin = evidence.pin
        self.task = evidence.task
        self.facts = evidence.facts
        self.caveat = self.task.caveat
        with open(evidence.folder / "code.diff", "rb") as lines:
            self.diff = parse_diff(lines, _MOST_DIFF_LINES)
        self.size = size_of(self.diff)

        # What was found.
        self.verdict = evidence.verdict
        self.why = in_a_sentence(self.verdict)
        self.fired = findings(self.verdict)
        self.causes = causes(self.verdict)
        self.how_to_go_on = NEW_SPIKE_ADVICE if self.task.has_clock and not self.verdict.ships else ""
        self.sections = sections_of(self.verdict)
        self.ran_out_of_time = overtime.id in self.verdict.reasons
        self.test_still_fails = test_failing.id in self.verdict.reasons

        # How the work went.
        self.started = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(self.task.started))
        self.elapsed = evidence.chain.records[-1].at.elapsed
        self.time_used = min(self.elapsed, self.pin.clock.seconds)
        self.all_steps = self.facts.submission.steps
        self.health = health_of(self.all_steps, self.task.base, evidence.close.judged)
        self.agent = evidence.agent

        # What else the bundle holds.
        self.is_signed = (evidence.folder / SIGNATURE).is_file()
        self.ignored_files = evidence.ignored_files.files if evidence.ignored_files else []

    @cached_property
    def rules(self) -> list[Row]:
        """The verdict's rows. A review leaves out those of the rules that only a timed spike checks."""
        left_out = () if self.task.has_clock else ONLY_IN_A_TIMED_SPIKE
        return [row for row in self.verdict.rules if row.status != "not-checked" or row.id not in left_out]

    @property
    def replay_options(self) -> list[str]:
        """What a replay needs besides the folder. Only a timed spike has a pin that was known before the work."""
        return ["--pin", short_pin(self.verdict.pin)] if self.task.has_clock else []

    @cached_property
    def claims(self) -> list[Claim]:
        """The first few of the task's tests."""
        return claims(self.facts)

    @cached_property
    def files(self) -> list[ChangedFile]:
        """The changed files, up to a limit, in the order in which to read them."""
        return changed_files(self.diff, self.facts, self.verdict)

    @cached_property
    def steps(self) -> list[outputs.ShownStep]:
        """The latest steps, as many as a report shows."""
        return [outputs.shown_step(self._evidence, step) for step in self.all_steps[-_MOST_STEPS:]]

    @cached_property
    def commands(self) -> list[outputs.ShownCommand]:
        """The commands that were given with `--check`."""
        return outputs.shown_commands(self._evidence)

    @cached_property
    def artifacts(self) -> list[outputs.Artifact]:
        """The files that those commands left."""
        return outputs.artifacts(self._evidence)

    def anchor(self, rule: str, detail: str = "") -> str | None:
        """Name the id of the first place in the diff with a note of this rule, or of this one of its details."""
        return self._anchors.get((rule, detail))

    def failure(self, rule: str) -> str:
        """Find what the runner printed about the tests that made this rule fire. It is empty for most rules."""
        wanted = RULE_BY_ID[rule].output
        return outputs.failure_output(self._evidence, wanted) if wanted else ""

    def public_failure(self, rule: str) -> str:
        """Find the same as `failure`, unless it would give away hidden tests."""
        wanted = RULE_BY_ID[rule].output
        return "" if wanted and wanted.is_secret else self.failure(rule)

    def text(self, name: str) -> str:
        """Read an excerpt of one of the bundle's files."""
        return outputs.excerpt_of_file(self._evidence, name)

    @cached_property
    def _anchors(self) -> dict[tuple[str, str], str]:
        return anchors_of_notes(self.files)
