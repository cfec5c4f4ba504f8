"""The clerk: facts in, verdict out."""

from dataclasses import replace
from typing import Literal

from spike.model.facts import Facts, MissingFact
from spike.model.frozen import frozen
from spike.model.text import one_line
from spike.rules.table import RULES, Rule

Status = Literal["clear", "kill", "warning", "not-checked"]


@frozen
class Row:
    id: str
    status: Status
    detail: str
    next: str = ""


@frozen
class Verdict:
    id: str
    pin: str
    verdict: Literal["ship", "kill"]
    reasons: list[str]
    warnings: list[str]
    rules: list[Row]
    hypothesis: str
    test: str

    @property
    def ships(self) -> bool:
        return self.verdict == "ship"


def judge(facts: Facts) -> Verdict:
    rows: dict[str, Row] = {}
    unknown: list[str] = []
    for rule in RULES:
        try:
            rows[rule.id] = apply_rule(rule, facts)
        except MissingFact as missing:
            rows[rule.id] = Row(rule.id, "not-checked", str(missing))
            unknown.append(rule.id)
    # Fail closed. Where another rule already kills, skipped work is not blamed as well.
    if not any(row.status == "kill" for row in rows.values()):
        for name in unknown:
            rows[name] = replace(rows[name], status="kill", next="Judge again: the evidence is incomplete.")
    reasons = [row.id for row in rows.values() if row.status == "kill"]
    warnings = [row.id for row in rows.values() if row.status == "warning"]
    word: Literal["ship", "kill"] = "kill" if reasons else "ship"
    pin = facts.pin
    return Verdict(pin.id, facts.pin_id, word, reasons, warnings, list(rows.values()), pin.hypothesis, pin.test)


def apply_rule(rule: Rule, facts: Facts) -> Row:
    finding = rule.check(facts)
    detail = one_line(finding.detail, 900)
    if finding.level == "clear" or finding.level == "not-checked":
        return Row(rule.id, finding.level, detail)
    options = facts.pin.options
    if rule.effect == "waivable" and rule.id in options.allow:
        return Row(rule.id, "warning", detail, "Waived by --allow: review it by hand.")
    kills = options.strict or (finding.level == "fired" and rule.effect != "warning")
    return Row(rule.id, "kill" if kills else "warning", detail, finding.advice or rule.advice)
