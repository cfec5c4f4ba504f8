"""The samples are the fixtures that hold format 1 readable. Never regenerate them to make these pass."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
from forging import call_it_a_ship, rewrite
from support import REPO, need_program

from spike.evidence.bundle.checksums import write_sums
from spike.evidence.replay.replay import replay
from spike.evidence.replay.request import ReplayRequest

SAMPLES = sorted(path.parent for path in (REPO / "evidence-samples").glob("*/pin.json"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def schema(name):
    return json.loads((REPO / f"docs/schemas/{name}.schema.json").read_text())


def test_the_index_lists_them_all():
    index = (REPO / "evidence-samples/README.md").read_text()
    assert len(SAMPLES) >= 6
    assert all(f"`{sample.name}`" in index for sample in SAMPLES)


@each_sample
def test_the_records_give_the_verdict_that_the_name_says(sample):
    need_program("ssh-keygen")
    signers = REPO / "evidence-samples/allowed_signers" if "signed" in sample.name else None
    result = replay(ReplayRequest(sample, run=False, signers=signers), pytest.fail, lambda stage: None)
    word, _, rule = sample.name.partition("-")
    assert (result.dispute, result.reproduced.verdict) == (None, word)
    assert word == "ship" or rule in result.reproduced.reasons


@each_sample
@pytest.mark.slow
@pytest.mark.sampled(2)
def test_it_replays(sample, project):
    replayed = project.json("replay", sample, code=int(sample.name.startswith("kill")))
    assert (replayed["ran"], replayed["reasons"]) == (True, replayed["recorded"]["reasons"])
    # A release before this one counted no statements.
    ours, theirs = ((each["strength"] or {}) | {"statements": {}} for each in (replayed, replayed["recorded"]))
    assert ours == theirs


@each_sample
def test_it_fits_the_published_schemas(sample):
    for name in ("verdict", "pin"):
        jsonschema.validate(json.loads((sample / f"{name}.json").read_text()), schema(name))
    validator = jsonschema.Draft202012Validator(schema("log-record"))
    for record in map(json.loads, (sample / "loop.jsonl").read_text().splitlines()):
        validator.validate(record)
        assert not validator.is_valid(record | {"kind": "restored"})
    statement = json.loads((sample / "statement.json").read_text())
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert (statement["predicate"]["result"] == "FAILED") == sample.name.startswith("kill")


@pytest.mark.slow
def test_older_rules_stand_in_a_replay_and_gain_nothing_at_a_gate(project):
    forged = Path(shutil.copytree(REPO / "evidence-samples/kill-test-aware", project.folder / "forged"))
    call_it_a_ship(forged)
    rewrite(forged, "verdict.json", lambda verdict: [row.update(status="clear") for row in verdict["rules"]])
    said = project.spike("replay", forged, code=0)
    assert "version 1 of the rules" in said.stderr
    assert "kill: test-aware" in said.stdout
    assert project.json("replay", forged, "--current-rules", code=1)["current"]["reasons"] == ["test-aware"]
    project.spike("replay", forged, "--current-rules", "--no-run", code=64)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.html", "<title>KILL", "<title>SHIP"),
        ("report.html", 'verdict kill">kill', 'verdict kill">ship'),
        ("report.html", "<h1>", "<h1>Shipped: "),
        ("report.html", 'class="finding kill"', 'class="finding kill" hidden'),
        ("report.html", 'badge kill">kill', 'badge clear">clear'),
        ("report.html", "<body>", "<body><p>SHIP</p>"),
        ("report.html", "</head>", "<style>.kill { display: none }</style></head>"),
        ("statement.json", "FAILED", "PASSED"),
        ("statement.json", "spike:regression", "spike:flaky"),
    ],
)
def test_a_page_or_statement_that_says_otherwise_is_disputed(tmp_path, name, old, new):
    forged = Path(shutil.copytree(REPO / "evidence-samples/kill-regression", tmp_path / "forged"))
    assert old in (forged / name).read_text()
    (forged / name).write_text((forged / name).read_text().replace(old, new))
    write_sums(forged)
    result = replay(ReplayRequest(forged, run=False), pytest.fail, lambda stage: None)
    assert (result.exit, result.dispute.split()[0]) == (3, name)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("report.html", 'class="not-checked" data', 'class="clear" data'), ("verdict.json", '"caught": 1', '"caught": 3')],
)
def test_a_review_that_claims_more_than_was_checked_is_disputed(tmp_path, name, old, new):
    forged = Path(shutil.copytree(REPO / "evidence-samples/ship-review", tmp_path / "forged"))
    (forged / name).write_text((forged / name).read_text().replace(old, new))
    write_sums(forged)
    result = replay(ReplayRequest(forged, run=False), pytest.fail, lambda stage: None)
    assert (result.exit, result.dispute.split()[0]) == (3, name)
