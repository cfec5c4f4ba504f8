"""Findings in the forms that CI systems read."""

import json
from dataclasses import replace

import pytest
from support import REPO

from spike.evidence.bundle.receiving import receive
from spike.evidence.report.annotations import annotations
from spike.evidence.report.sarif import sarif

SAMPLES = REPO / "evidence-samples"


def with_survivors(tmp_path, *changes):
    """Open the sample review, with one survivor for each dict of fields that are to differ from its first."""
    evidence = receive(SAMPLES / "ship-review", tmp_path).evidence
    strength = evidence.verdict.strength
    survivors = [replace(strength.survivors[0], **fields) for fields in changes]
    evidence.verdict = replace(evidence.verdict, strength=replace(strength, survivors=survivors, unneeded=[]))
    return evidence


def test_survivors_are_annotated_on_their_lines(project):
    said = project.spike("report", SAMPLES / "ship-review", "--annotations", "github", code=0).stdout
    assert said.startswith(
        "::notice file=fees.py,line=2,title=spike survivor::No test notices this change: "
        "`if total >= 100:` becomes `if total > 100:`"
    )


@pytest.mark.parametrize("count", [10, 11, 60])
def test_github_is_given_ten_annotations_that_name_every_finding(tmp_path, count):
    evidence = with_survivors(tmp_path, *({"line": line, "after": "x" * 300} for line in range(1, count + 1)))
    said = annotations(evidence, "github")
    notices = [line for line in said.splitlines() if line.startswith("::notice ")]
    last_message = notices[-1].split("::")[2].replace("%0A", "\n")
    assert len(notices) == 10
    assert len(last_message) <= 4096
    for line in range(1, count + 1):
        assert f"line={line}," in said or f"fees.py:{line} " in last_message


@pytest.mark.parametrize(
    ("sample", "first"), [("kill-regression", ("regression", "error")), ("ship-review", ("survivor", "note"))]
)
def test_sarif_has_what_code_scanning_requires(project, sample, first):
    log = json.loads(project.spike("report", SAMPLES / sample, "--annotations", "sarif", code=0).stdout)
    (run,) = log["runs"]
    assert log["version"] == "2.1.0" and log["$schema"].endswith("/sarif-2.1.0.json")
    assert (run["results"][0]["ruleId"], run["results"][0]["level"]) == first
    rules = run["tool"]["driver"]["rules"]
    assert sorted(rule["id"] for rule in rules) == sorted({result["ruleId"] for result in run["results"]})
    assert all(rule[key]["text"] for rule in rules for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        region = result["locations"][0]["physicalLocation"]["region"]
        assert result["message"]["text"]
        assert region["startLine"] == region["endLine"] >= 1
        assert region["endColumn"] > region["startColumn"] == 1


def test_in_sarif_a_path_is_a_uri_and_code_stays_text(tmp_path):
    evidence = with_survivors(tmp_path, {"file": "a b/#1.py", "after": "calls[0](1) or {0}"})
    (result,) = json.loads(sarif(evidence))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%20b/%231.py"}
    assert result["message"]["text"].endswith(r"calls\[0\](1) or {{0}}`")
