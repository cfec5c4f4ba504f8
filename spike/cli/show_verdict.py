"""Verdicts and replays on the terminal."""

from pathlib import Path

from rich.text import Text

from spike.cli.plain import write_json
from spike.cli.terminal import (
    NEW_LINE,
    fields,
    out,
    say,
    short_path,
    show,
    show_indented,
    show_notes,
    table,
    text,
    word,
)
from spike.evidence.bundle.delivery import Judged
from spike.evidence.replay.replay import Replayed
from spike.judge.verdict import Verdict
from spike.judge.wording import causes, in_a_sentence
from spike.model.errors import KILL, SHIP
from spike.model.serialization import FORMAT, as_data
from spike.model.text import listing

_FIRED = ("kill", "warning")
_ASKED_FIRST = {"test-failing": "test", "regression": "suite", "holdout-failed": "holdout", "check-failed": "checks"}
_SHOWN_SURVIVORS = 5
_SHOWN_DETAILS = 10
_DIFF_STYLES = {"-": "red", "+": "green"}


def verdict_json(verdict: Verdict, evidence: Path | None) -> dict[str, object]:
    return {"format": FORMAT, **as_data(verdict), "evidence": evidence and str(evidence)}


def show_judged(judged: Judged, wants_json: bool, is_preview: bool = False) -> int:
    verdict = judged.verdict
    show_notes(judged.notes)
    if wants_json:
        write_json(verdict_json(verdict, judged.evidence))
    else:
        _banner(verdict, "WOULD " * is_preview)
        _behaviour(verdict)
        _reference(verdict)
        _strength(verdict)
        say()
        _checked(verdict)
        _show_paths(judged)
    return SHIP if verdict.ships else KILL


def show_abandoned(judged: Judged | Path, wants_json: bool) -> int:
    """Exits 0, since abandoning is what was asked for. Only verdict, run and replay speak by their exit code."""
    if isinstance(judged, Path):
        show_notes(
            [f"The spike's state was damaged, so there is no evidence. It is set aside in {short_path(judged)}."]
        )
        if wants_json:
            write_json({"verdict": "kill", "reasons": ["abandoned"], "evidence": None, "set_aside": str(judged)})
        return 0
    show_notes(judged.notes)
    if wants_json:
        write_json(verdict_json(judged.verdict, judged.evidence))
    else:
        _banner(judged.verdict, "")
        _show_paths(judged)
    return 0


def show_replayed(result: Replayed, source: Path, wants_json: bool) -> None:
    version, current = result.reproduced.rules_version, result.current if result.is_older else None
    older = (
        f"This was judged by version {version} of the rules. Where they have changed, its findings are taken as given."
    )
    show_notes([*result.notes, *[older] * result.is_older])
    if wants_json:
        own = {key: getattr(result, key) for key in ("ran", "dispute", "digest", "signer", "differences")}
        others = {"recorded": as_data(result.recorded), "current": as_data(result.current)}
        return write_json(verdict_json(result.reproduced, source.resolve()) | own | others)
    recorded = {row.id: row.status for row in result.recorded.rules}
    if result.dispute:
        say(text(" DISPUTED ", "bold reverse yellow"), " ", result.dispute)
    else:
        _banner(result.reproduced, "", " REPRODUCED" if result.ran else " ON RECORD (nothing was run)")
    rows = table("rule", "recorded", "reproduced" if result.ran else "derived", "evidence", wrapping=["evidence"])
    for row in result.reproduced.rules:
        if (was := recorded.get(row.id, "not-checked")) != row.status and {was, row.status} & {*_FIRED}:
            rows.add_row(text(row.id, "bold"), word(was), word(row.status), text(row.detail))
    say()
    show(rows) if rows.row_count else say("Every finding is as it was recorded.")
    facts = [("pin", result.reproduced.pin), ("digest", result.digest), ("signed by", result.signer or "nobody")]
    if result.signer and result.signer.startswith("SHA256:"):
        facts.append(("", "an unknown key; see --signers"))
    strengths = [each.strength.said if each.strength else "none" for each in (result.reproduced, result.recorded)]
    if result.reproduced.strength or result.recorded.strength:
        survivors = [each.strength and each.strength.survivors for each in (result.reproduced, result.recorded)]
        is_same = strengths[0] == strengths[1] and survivors[0] == survivors[1]
        facts.append(("strength", strengths[0] + (", as recorded" if is_same else f"; recorded: {strengths[1]}")))
    if behaviour := result.reproduced.behaviour:
        facts.append(("nearby", f"{behaviour.changed} of {behaviour.tried} inputs behave differently"))
    facts += [("differs", listing(result.differences, most=6))] if result.differences else []
    if current:
        found = (row for row in current.rules if row.status in _FIRED)
        facts += [("today", current.verdict), *(("", f"{row.status}: {row.id}: {row.detail}") for row in found)]
    say(fields(facts))


def _banner(verdict: Verdict, before: str, after: str = "") -> None:
    style = "bold reverse " + ("green" if verdict.ships else "red")
    say(text(f" {before}{verdict.verdict.upper()}{after} ", style), " ", verdict.hypothesis)
    say(in_a_sentence(verdict))
    for row, following in causes(verdict):
        say(NEW_LINE, word(row.status), " ", text(row.id, "bold"))
        details = row.details or [row.detail]
        for first, *diff in (each.split("\n") for each in details[:_SHOWN_DETAILS]):
            show_indented(text(first))
            for line in diff:
                show_indented(text(line, _DIFF_STYLES.get(line[0], "dim")), 4)
        if more := len(details[_SHOWN_DETAILS:]):
            show_indented(text(f"and {more} more, which --json and the report list"))
        if following:
            show_indented(text(f"This also explains {', '.join(each.id for each in following)}.", "dim"))
        show_indented(text(f"-> {row.next}", "cyan"))


def _behaviour(verdict: Verdict) -> None:
    if verdict.base_failure:
        say(NEW_LINE, "On the base, ", verdict.base_failure)
    if verdict.not_compared:
        say(NEW_LINE, f"Nearby inputs could not be compared: {verdict.not_compared}.")
    if behaviour := verdict.behaviour:
        say(NEW_LINE, behaviour.said, ":" if behaviour.examples else ".")
        width = min(max((len(each.input) for each in behaviour.examples), default=0), 44)
        for each in behaviour.examples:
            gap = "  " if len(f"  {each.input:{width}}  {each.before} -> {each.after}") <= out.width else "\n      "
            say(
                "  ",
                text(each.input.ljust(width * (gap == "  ")), "bold"),
                Text(gap),
                each.before,
                text(" -> ", "dim"),
                each.after,
            )


def _reference(verdict: Verdict) -> None:
    if summary := verdict.reference:
        say(NEW_LINE, summary.said, ":" if summary.examples else ".")
        for each in summary.examples:
            say("  ", text(each.input, "bold"), text(f"  ({each.meaning})", "dim"))
            say(
                text("      reference  ", "dim"),
                each.reference,
                NEW_LINE,
                text("      change     ", "dim"),
                each.change,
            )


def _strength(verdict: Verdict) -> None:
    if verdict.strength is None:
        return
    say(
        NEW_LINE,
        verdict.strength.said[:1].upper() + verdict.strength.said[1:],
        ". They still pass with these wrong edits:" if verdict.strength.survivors else ".",
    )
    for each in verdict.strength.survivors[:_SHOWN_SURVIVORS]:
        say(
            "  ",
            text(f"{each.file}:{each.line}", "bold"),
            NEW_LINE,
            text(f"    - {each.before}", "dim"),
            NEW_LINE,
            f"    + {each.after}",
        )
    if more := len(verdict.strength.survivors[_SHOWN_SURVIVORS:]):
        say(f"  and {more} more, in the report")
    if verdict.strength.coverage:
        say(verdict.strength.coverage)
    if hunks := [f"{hunk.file}:{hunk.line}" for hunk in verdict.strength.unneeded]:
        say(f"The tests still pass if the edit at any one of these lines is taken back: {listing(hunks, most=8)}")


def _checked(verdict: Verdict) -> None:
    """Those that a reader asks about first. The report has them all."""
    held = [row for row in verdict.rules if row.status == "clear"]
    rows = [(_ASKED_FIRST[row.id], row.detail) for row in held if row.id in _ASKED_FIRST]
    rows.append(("rules", f"{len(held)} found nothing wrong"))
    say(fields(rows))


def _show_paths(judged: Judged) -> None:
    paths = (("evidence", judged.evidence), ("signed with", judged.signed_with))
    sandboxed = [("sandbox", judged.verdict.confinement_in_words)] if judged.verdict.sandbox else []
    if rows := [*sandboxed, *((name, short_path(path)) for name, path in paths if path)]:
        say(fields(rows))
