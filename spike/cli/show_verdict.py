"""Verdicts and replays, on the terminal or as JSON.

A verdict has a row for each rule, whose status is "kill", "warning", "clear" or "not-checked". A row that kills or
warns is a finding. A replay judges a verdict's evidence again, and disputes it if the answer differs.
"""

from pathlib import Path

from spike.cli.plain import write_json
from spike.cli.show_section import show_section
from spike.cli.terminal import NEW_LINE, fields, say, short_path, show, show_indented, show_notes, table, text, word
from spike.evidence.bundle.delivery import Judged
from spike.evidence.replay.deviations import changed_rows
from spike.evidence.replay.replay import Replayed
from spike.judge.checks import CHECKS
from spike.judge.inconclusive import INCONCLUSIVE
from spike.judge.table import RULES
from spike.judge.verdict import Row, Verdict
from spike.judge.wording import causes, in_a_sentence, sections_of
from spike.model.advice import NEW_SPIKE_ADVICE
from spike.model.errors import KILL, SHIP
from spike.model.serialization import FORMAT, as_data
from spike.model.text import listing

_FIRED = ("kill", "warning")
_NOT_FOR_AN_AGENT = (
    "If `inconclusive` asks for another machine or other options, that is for whoever started the spike. "
    "An agent should report it, and not work around it."
)
_MOST_DETAILS = 10  # of one finding
_MOST_DIFFERENCES = 6  # between the machines of a verdict and its replay


def verdict_json(verdict: Verdict, evidence: Path | None) -> dict[str, object]:
    """Make what `--json` prints of a verdict."""
    return {"format": FORMAT, **as_data(verdict), "evidence": str(evidence) if evidence else None}


def show_judged(judged: Judged, wants_json: bool, is_preview: bool = False) -> int:
    """Print a verdict, and return its exit code."""
    verdict = judged.verdict
    show_notes(judged.notes)
    if is_preview and INCONCLUSIVE in (*verdict.reasons, *verdict.warnings):
        show_notes([_NOT_FOR_AN_AGENT])
    if wants_json:
        write_json(verdict_json(verdict, judged.evidence))
    else:
        _show_outcome(verdict, prefix="WOULD " if is_preview and not judged.is_closed else "")
        _show_how_to_go_on(judged)
        for section in sections_of(verdict):
            show_section(section)
        say()
        _show_what_held(verdict)
        _show_sandbox_and_paths(judged)
    return SHIP if verdict.ships else KILL


def show_abandoned(judged: Judged | Path, wants_json: bool) -> int:
    """Print the verdict of an abandoned spike, or the path to which its damaged state was set aside.

    Returns 0, since abandoning is what was asked for. Only verdict, run and replay speak by their exit code.
    """
    if isinstance(judged, Path):
        _show_set_aside(judged, wants_json)
        return 0
    show_notes(judged.notes)
    if wants_json:
        write_json(verdict_json(judged.verdict, judged.evidence))
    else:
        _show_outcome(judged.verdict)
        _show_how_to_go_on(judged)
        _show_sandbox_and_paths(judged)
    return 0


def show_replayed(result: Replayed, source: Path, wants_json: bool) -> None:
    """Print whether the verdict of the bundle at `source` stands, and where the replay differs from it."""
    show_notes(result.notes)
    if result.is_older:
        judged_by = f"This was judged by version {result.reproduced.rules_version} of the rules."
        show_notes([f"{judged_by} Where they have changed, its findings are taken as given."])
    if wants_json:
        write_json(_replay_json(result, source))
        return
    if result.dispute:
        say(text(" DISPUTED ", "bold reverse yellow"), " ", result.dispute)
    else:
        _show_outcome(result.reproduced, suffix=_standing(result))
    say()
    _show_changed_findings(result)
    say(fields(_replay_fields(result)))


# A verdict


def _show_outcome(verdict: Verdict, prefix: str = "", suffix: str = "") -> None:
    """Print SHIP or KILL between `prefix` and `suffix`, then why, and then each finding."""
    style = "bold reverse green" if verdict.ships else "bold reverse red"
    say(text(f" {prefix}{verdict.verdict.upper()}{suffix} ", style), " ", verdict.hypothesis)
    say(in_a_sentence(verdict))
    for row, following in causes(verdict):
        _show_finding(row, following)


def _show_how_to_go_on(judged: Judged) -> None:
    if judged.is_closed and not judged.verdict.ships:
        say(NEW_LINE, text(NEW_SPIKE_ADVICE, "cyan"))


def _show_finding(row: Row, following: list[Row]) -> None:
    """Print one finding. `following` are the other findings that it explains."""
    say(NEW_LINE, word(row.status), " ", text(row.id, "bold"))
    details = row.details or [row.detail]
    for detail in details[:_MOST_DETAILS]:
        first_line, *diff = detail.split("\n")
        show_indented(text(first_line))
        for line in diff:
            show_indented(text(line) if line.startswith("+") else text(line, "dim"), indent=4)
    if len(details) > _MOST_DETAILS:
        show_indented(text(f"and {len(details) - _MOST_DETAILS} more, which --json and the report list"))
    if following:
        explained = ", ".join(other.id for other in following)
        show_indented(text(f"This also explains {explained}.", "dim"))
    show_indented(text(f"-> {row.next}", "cyan"))


def _show_what_held(verdict: Verdict) -> None:
    """Print the clear rows whose rule has a caption, and count all the clear ones. The report has every row."""
    captions = {rule.id: rule.caption for rule in RULES if rule.caption}
    held = [row for row in verdict.rules if row.status == "clear"]
    lines = [(captions[row.id], row.detail) for row in held if row.id in captions]
    count = f"{len(held)} found nothing wrong"
    if lacking := sum(row.inconclusive for row in verdict.rules):
        count += f", and {lacking} could not be checked"
    lines.append(("rules", count))
    say(fields(lines))


def _show_sandbox_and_paths(judged: Judged) -> None:
    lines = []
    if judged.verdict.sandbox:
        lines.append(("sandbox", judged.verdict.confinement_in_words))
    if judged.evidence:
        lines.append(("evidence", short_path(judged.evidence)))
    if judged.signed_with:
        lines.append(("signed with", short_path(judged.signed_with)))
    if lines:
        say(fields(lines))


def _show_set_aside(state: Path, wants_json: bool) -> None:
    show_notes([f"The spike's state was damaged, so there is no evidence. It is set aside in {short_path(state)}."])
    if wants_json:
        write_json({"verdict": "kill", "reasons": ["abandoned"], "evidence": None, "set_aside": str(state)})


# A replay


def _replay_json(result: Replayed, source: Path) -> dict[str, object]:
    return {
        **verdict_json(result.reproduced, source.resolve()),
        "ran": result.ran,
        "dispute": result.dispute,
        "digest": result.digest,
        "signer": result.signer,
        "differences": result.differences,
        "deviations": [*_changed_statuses(result), *result.deviations],
        "unconfirmed": result.unconfirmed,
        "recorded": as_data(result.recorded),
        "current": as_data(result.current),
    }


def _changed_statuses(result: Replayed) -> list[str]:
    changed = changed_rows(result.recorded, result.reproduced)
    return [f"{row.id}: {row.status} here; recorded: {recorded}" for recorded, row in changed]


def _standing(result: Replayed) -> str:
    """Say how far a verdict that is not disputed was borne out, to follow SHIP or KILL."""
    if not result.ran:
        return " ON RECORD (nothing was run)"
    if result.reproduced.verdict != result.recorded.verdict:
        return " HERE (the recorded kill lacked evidence)"
    return " REPRODUCED IN PART" if result.unconfirmed else " REPRODUCED"


def _show_changed_findings(result: Replayed) -> None:
    """Print each rule whose status is not the recorded one, and then whatever else differs or was not confirmed."""
    changed = table("rule", "recorded", "reproduced" if result.ran else "derived", "evidence", wrapping=["evidence"])
    for recorded, row in changed_rows(result.recorded, result.reproduced):
        changed.add_row(text(row.id, "bold"), word(recorded), word(row.status), text(row.detail))
    if changed.row_count:
        show(changed)
    for heading, lines in (("Not as recorded:", result.deviations), ("Not confirmed here:", result.unconfirmed)):
        if lines:
            say(text(heading, "bold yellow"))
        for line in lines:
            show_indented(text(line))
    if not (changed.row_count or result.deviations or result.unconfirmed):
        say("Every finding is as it was recorded.")


def _replay_fields(result: Replayed) -> list[tuple[str, str]]:
    """List the lines that end a replay, each as its label and its text."""
    lines = [("pin", result.reproduced.pin), ("digest", result.digest), ("signed by", result.signer or "nobody")]
    if result.signer and result.signer.startswith("SHA256:"):  # a fingerprint, where a known key has a name
        lines.append(("", "an unknown key; see --signers"))
    for check in CHECKS:
        if line := check.replay_line(result.reproduced, result.recorded):
            lines.append((line.label, line.text))
    if result.differences:
        lines.append(("differs", listing(result.differences, most=_MOST_DIFFERENCES)))
    if result.is_older and result.current:
        lines.append(("today", result.current.verdict))
        fired = [row for row in result.current.rules if row.status in _FIRED]
        lines += [("", f"{row.status}: {row.id}: {row.detail}") for row in fired]
    return lines
