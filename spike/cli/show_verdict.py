"""Verdicts and replays on the terminal."""

from pathlib import Path

from rich.text import Text

from spike.bundle.delivery import Judged
from spike.cli.plain import write_json
from spike.cli.terminal import fields, near, out, say, show, show_notes, table, text, word
from spike.model.errors import KILL, SHIP
from spike.model.shape import FORMAT, as_data
from spike.model.text import listing
from spike.model.verdict import Row, Verdict
from spike.pipeline.replay import Replayed
from spike.rules.table import WARNINGS

_FIRED = ("kill", "warning")


def verdict_json(verdict: Verdict, evidence: Path | None) -> dict[str, object]:
    return {"format": FORMAT, **as_data(verdict), "evidence": evidence and str(evidence)}


def show_judged(judged: Judged, wants_json: bool) -> int:
    verdict = judged.verdict
    show_notes(judged.notes)
    if wants_json:
        write_json(verdict_json(verdict, judged.evidence))
    else:
        rows = table("status", "rule", "evidence", wrapping=["evidence"])
        for row in verdict.rules:
            if row.id not in WARNINGS or row.status in _FIRED:
                rows.add_row(word(row.status), text(row.id, "bold" if row.status in _FIRED else ""), _evidence(row))
        show(rows)
        say()
        _banner(verdict, "" if judged.evidence else "WOULD ")
        _whereabouts(judged)
    return SHIP if verdict.ships else KILL


def show_abandoned(judged: Judged | Path, wants_json: bool) -> int:
    """Exits 0, since abandoning is what was asked for. Only verdict, run and replay speak by their exit code."""
    if isinstance(judged, Path):
        show_notes([f"The spike's state was damaged, so there is no evidence. It is set aside in {near(judged)}."])
        if wants_json:
            write_json({"verdict": "kill", "reasons": ["abandoned"], "evidence": None, "set_aside": str(judged)})
        return 0
    show_notes(judged.notes)
    if wants_json:
        write_json(verdict_json(judged.verdict, judged.evidence))
    else:
        _banner(judged.verdict, "")
        _whereabouts(judged)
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
    rows = table("rule", "recorded", "reproduced" if result.ran else "derived", "evidence", wrapping=["evidence"])
    for row in result.reproduced.rules:
        was = recorded.get(row.id, "not-checked")
        if row.id not in WARNINGS or row.status in _FIRED or was in _FIRED:
            detail = row.detail if row.status in _FIRED or was != row.status else ""
            rows.add_row(text(row.id, "bold" if was != row.status else ""), word(was), word(row.status), text(detail))
    show(rows)
    say()
    if result.dispute:
        say(text(" DISPUTED ", "bold reverse yellow"), " ", result.dispute)
    else:
        _banner(result.reproduced, "", " REPRODUCED" if result.ran else " ON RECORD (nothing was run)")
    facts = [("pin", result.reproduced.pin), ("digest", result.digest), ("signed by", result.signer or "nobody")]
    if result.signer and result.signer.startswith("SHA256:"):
        facts.append(("", "an unknown key; see --signers"))
    facts += [("differs", listing(result.differences, most=6))] if result.differences else []
    if current:
        found = (row for row in current.rules if row.status in _FIRED)
        facts += [("today", current.verdict), *(("", f"{row.status}: {row.id}: {row.detail}") for row in found)]
    out.print(fields(facts), soft_wrap=True)


def _banner(verdict: Verdict, before: str, after: str = "") -> None:
    style = "bold reverse " + ("green" if verdict.ships else "red")
    say(text(f" {before}{verdict.verdict.upper()}{after} ", style), " ", verdict.hypothesis)
    rows = [
        (name, ", ".join(ids)) for name, ids in (("reasons", verdict.reasons), ("warnings", verdict.warnings)) if ids
    ]
    if rows:
        out.print(fields(rows), soft_wrap=True)


def _whereabouts(judged: Judged) -> None:
    paths = (("evidence", judged.evidence), ("signed with", judged.signed_with))
    sandboxed = [("sandbox", "on")] if judged.verdict.sandbox else []
    if rows := [*sandboxed, *((name, near(path)) for name, path in paths if path)]:
        out.print(fields(rows), soft_wrap=True)


def _evidence(row: Row) -> Text:
    if row.status not in _FIRED:
        return text(row.detail, "dim")
    return Text.assemble(text(row.detail), "\n", text(f"-> {row.next}", "cyan"))
