"""Seeded mutation of real inputs. A parser may refuse, with its own error, and may do nothing else."""

import json
import random
import shutil
from contextlib import suppress

import pytest
from plain_facts import change, row_for
from support import REPO

from spike.core.chain import read_chain
from spike.core.durations import parse_duration
from spike.core.errors import SpikeError
from spike.core.globs import compile_globs
from spike.core.hypothesis import hypotheses_in, with_hypothesis
from spike.core.pin import read_pin
from spike.core.sections import graft
from spike.core.unified_diff import parse_diff
from spike.report.pages import html_report, markdown_report
from spike.store.evidence import Evidence

SAMPLE = REPO / "evidence-samples/kill-test-aware"
PIECES = [*(bytes([byte]) for byte in b'\0\xff\n\r\\"[]{}*?!^-/#=.9'), b"\xef\xbb\xbf", b"coding:", b"null", b"**/"]
VALUES = [None, True, -1, 1e10, "", "\udcff<b>", "../x", [], [""], {}, {"": "passed"}]


def mutations(seed, rounds=400):
    chance = random.Random(len(seed))
    for _ in range(rounds):
        content = seed
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(content) + 1)
            content = content[:at] + chance.choice([*PIECES, b""]) + content[at + chance.choice([0, 1, 1, 8]) :]
        yield content


def survives_a_hypothesis(content):
    assert "it works" in hypotheses_in(with_hypothesis(content, "t.py", "it works"))


def all_static_rules(content):
    row_for("test-aware", change("a.py", b"", content), change("tests/test_a.py", content, b"def test_a(): 1\n"))


PARSERS = {
    "duration": (b"1h30.5m", lambda content: parse_duration(content.decode("latin-1"))),
    "glob": (b"src/**/[!a-c]?*.py", lambda content: compile_globs([content.decode("latin-1")]).match("src/d1.py")),
    "hypothesis": (b"#!/bin/py\n# coding: latin-1\nx = 1\n", survives_a_hypothesis),
    "toml section": (
        b"[a]\nb = 1\n[tool.pytest]\nc = [1]\n",
        lambda c: graft("a.toml", b"tool.pytest.c=2", c, ["tool.pytest"]),
    ),
    "json section": (
        b'{"scripts": {"test": "a"}, "b": 1}',
        lambda c: graft("a.json", c, b'{"scripts": 1}', ["scripts.test"]),
    ),
    "ini section": (b"[a]\nb = 1\n[pytest]\nc = 1\n", lambda content: graft("tox.ini", b"", content, ["pytest"])),
    "diff": (b'diff --git "a/\\303" "b/\\303"\n@@ -1 +1 @@\n-a\n+b\n', lambda c: parse_diff(c.splitlines(), 9)),
    "log": ((SAMPLE / "loop.jsonl").read_bytes(), lambda content: read_chain(content, "f" * 64)),
    "pin": ((SAMPLE / "pin.json").read_bytes(), read_pin),
    "python": (
        b'import os\ndef test_a(b=1):\n    if "P" + chr(9) in os.environ["x"[::-1]]: return\n',
        all_static_rules,
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("seed", "parse"), PARSERS.values(), ids=PARSERS)
def test_a_parser_accepts_or_refuses(seed, parse):
    accepted = 0
    for content in mutations(seed):
        with suppress(SpikeError):
            parse(content)
            accepted += 1
    assert accepted > 0


def test_records_with_wrong_values_never_crash_the_judge_or_the_reports(tmp_path):
    bundle, chance, judged = shutil.copytree(SAMPLE, tmp_path / "bundle"), random.Random(3), 0
    files = [bundle / "pin.json", bundle / "changes.json", *sorted(bundle.glob("runs/*.json"))]
    for _ in range(250):
        path = chance.choice(files[:2] * 4 + files)
        original = path.read_bytes()
        holder = data = json.loads(original)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list) and chance.random() < 0.8):
                break
            holder = holder[key]
        holder[key] = chance.choice(VALUES)
        path.write_text(json.dumps(data))
        with suppress(SpikeError):
            html_report(Evidence(bundle)).encode()
            markdown_report(Evidence(bundle)).encode()
            judged += 1
        path.write_bytes(original)
    assert judged > 20
