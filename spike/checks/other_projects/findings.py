"""Applying a rule to each project of a monorepo, and joining what it finds."""

from collections.abc import Sequence
from dataclasses import replace

from spike.checks.other_projects.record import facts_of_each_project
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from
from spike.judge.rule import Rule


def in_every_project(rule: Rule) -> Rule:
    """Make a rule about a project's tests weigh those of the other projects too."""

    def find(facts: Facts) -> Finding:
        return joined([rule.find(its) for its in facts_of_each_project(facts)])

    return replace(rule, find=find)


def joined(findings: Sequence[Finding]) -> Finding:
    """Join the findings of several projects into the gravest. If none has a sign, the first speaks for them all."""
    gaps = dict.fromkeys(gap for finding in findings for gap in finding.gaps)
    for level in ("fired", "suspect"):
        gravest = [finding for finding in findings if finding.level == level]
        if len(gravest) > 1:
            signs = dict.fromkeys(sign for finding in gravest for sign in finding.details or [finding.detail])
            together = finding_from(signs if level == "fired" else (), signs, advice=gravest[0].advice)
            return together.lacking(*gaps)
        if gravest:
            return gravest[0].lacking(*(gap for gap in gaps if gap not in gravest[0].gaps))
    return findings[0].lacking(*(gap for gap in gaps if gap not in findings[0].gaps))
