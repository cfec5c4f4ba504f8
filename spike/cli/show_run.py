"""What `spike run` prints while the agent works."""

from collections.abc import Callable

from spike.cli.show_spike import show_started
from spike.cli.terminal import err, say, show_excerpt, text, word
from spike.evidence.report.loop_text import describe
from spike.model.agent_record import AgentRecord
from spike.model.records import Begin, End, Record, Start
from spike.model.text import counted, format_duration, one_line
from spike.session.start import Started
from spike.session.verdict import VerdictInputs

# These keep a line within 80 columns.
_FAILURE_WIDTH = 50
_EVENT_WIDTH = 68


class RunDisplay:
    """A running account of the agent's steps. It is all on stderr, which leaves stdout to the verdict."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        self._progress = progress
        self._step_count = 0
        self._pinned_tests = ""  # their names, with which each failure begins and which need not be repeated

    def started(self, started: Started) -> None:
        """Show the spike that the agent is about to work on."""
        self._progress("")
        self._pinned_tests = started.spike.task.shown
        show_started(started, err)

    def tick(self, seconds_left: float, records: list[Record]) -> None:
        """Show the records that were logged since the last tick, and the time that is left."""
        for record in records:
            self._show_record(record)
        steps = counted(self._step_count, "step")
        self._progress(f"The agent is working, {format_duration(seconds_left)} left, {steps}")

    def ended(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> VerdictInputs:
        """Show how the agent ended. It adds nothing to what the verdict is given, so `inputs` come back as they are."""
        endings = {"deadline": "was stopped at the deadline", "interrupt": "was stopped", None: f"exited {agent.exit}"}
        spent = [format_duration(agent.seconds)]
        if agent.account.turns is not None:
            spent.append(counted(agent.account.turns, "turn"))
        if agent.account.cost_usd is not None:
            spent.append(f"${agent.account.cost_usd:.2f}")
        say(f"The agent {endings[agent.stopped]} after {', '.join(spent)}.", console=err)
        if last_words and agent.exit and not agent.stopped:
            show_excerpt(last_words)
        return inputs

    def _show_record(self, record: Record) -> None:
        event = record.event
        elapsed = text(f"  {format_duration(record.at.elapsed):>7}  ", "dim")
        if isinstance(event, End):
            self._step_count += 1
            result = word("cut off" if event.stopped == "deadline" else event.result)
            failure = one_line(event.failure.removeprefix(self._pinned_tests).lstrip(":"), _FAILURE_WIDTH)
            say(elapsed, f"step {event.step} ", result, " ", text(failure, "dim"), console=err)
        elif not isinstance(event, Begin | Start):
            say(elapsed, text(one_line(describe(event), _EVENT_WIDTH), "yellow"), console=err)
