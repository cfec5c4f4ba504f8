"""`spike suite` on the terminal."""

from collections import Counter
from pathlib import Path

from spike.cli.plain import quoted, write_json
from spike.cli.terminal import err, say, show_notes, text
from spike.evals.suite_writing import Considered
from spike.model.errors import BAD_DATA
from spike.model.shape import as_data
from spike.model.text import counted


class Listener:
    def __init__(self) -> None:
        self._heard: list[Considered] = []

    def hear(self, each: Considered) -> None:
        if each.excerpt and not any(each.reason == earlier.reason for earlier in self._heard):
            say(text(quoted(each.excerpt).rstrip(), "dim"), console=err)
        self._heard.append(each)
        mark = text(f"{each.outcome:<12}", "green" if each.outcome == "added" else "dim")
        say("  ", mark, each.source, text(f": {each.reason}" if each.reason else "", "dim"), console=err)

    def sum_up(self, suite: Path, notes: list[str], advice: str, wants_json: bool) -> int:
        """Returns the exit code, which is 0 if the suite has any of them."""
        counts = Counter(each.outcome for each in self._heard)
        has_any = counts["added"] or counts["known"]
        show_notes(notes)
        if wants_json:
            write_json({"suite": str(suite.resolve()), "considered": as_data(self._heard), "notes": notes})
        else:
            added = f"Added {counted(counts['added'], 'case')} to {suite}"
            advice = advice if has_any else "Each line above says why." if counts else "There was nothing to look at."
            say(f"{added}; {counts['known']:,} known, {counts['passed over']:,} passed over. {advice}")
        return 0 if has_any else BAD_DATA
