"""Seeded mutation of real inputs. A parser may refuse, with its own error, and may do nothing else."""

import json
import os
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from plain_facts import TASK, change, row_for
from support import REPO

from spike.checks.edited_tests.assertion_diff import weakened
from spike.checks.hard_coding.added_values import AddedValues
from spike.evals.suites.suite import read_suite
from spike.evidence.bundle.checksums import read_sums
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.pages import html_report, markdown_report
from spike.hooks.agents.claude import Claude
from spike.hooks.agents.codex import edits_in_patch
from spike.hooks.instructions import with_block, without_block
from spike.hooks.settings import has_hooks, with_hooks, without_hooks
from spike.hooks.shell import ShellEffects
from spike.languages.hypothesis_comment import hypotheses_in, with_hypothesis
from spike.languages.junit.report import read_cases
from spike.languages.runners.base import PINNED, Job
from spike.languages.runners.probe_events import read_events
from spike.languages.watching import read_varied_tests
from spike.model.errors import BadData, SpikeError
from spike.model.globs import compile_globs
from spike.model.pin import read_pin
from spike.model.records import read_chain
from spike.model.sections import graft
from spike.model.serialization import as_data
from spike.model.text import parse_duration
from spike.model.unified_diff import parse_diff
from spike.publish.trackers.address import issue_at_remote, parse_issue
from spike.system.agent_output import read_usage

ROUNDS = int(os.environ.get("SPIKE_TESTS_FUZZ_ROUNDS", "120"))
SAMPLE = REPO / "evidence-samples/kill-test-aware"
PIECES = [b"'", b"<", b"(", b"$(", b"<<", b"@", b":", b"%", b"1e999"]
PIECES += [*(bytes([byte]) for byte in b'\0\xff\n\r\\"[]{}*?!^-/#=.9'), b"\xef\xbb\xbf", b"coding:", b"null", b"**/"]
VALUES = [None, True, -1, 1e10, "", "\udcff<b>", "../x", [], [""], {}, {"": "passed"}]


def mutations(seed, rounds=ROUNDS):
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


def static_rules_for(name, test_name):
    return lambda content: row_for("test-aware", change(name, b"", content), change(test_name, content, b"\n"))


def as_text(parse):
    return lambda content: parse(os.fsdecode(content))


def refusing_by_value_error(parse):
    def parse_or_refuse(content):
        try:
            parse(content)
        except ValueError as error:
            raise BadData(str(error)) from None

    return parse_or_refuse


def in_file(name, parse):
    def write_and_parse(content):
        Path(name).write_bytes(content)
        parse(Path(name))

    return write_and_parse


def hooks_come_and_go(content):
    installed = with_hooks(content, Claude().settings("spike hook claude stop", "spike hook claude pre-tool"))
    assert has_hooks(installed) and not has_hooks(without_hooks(installed))


def block_comes_and_goes(content):
    assert b"ours" in with_block(content, "ours")
    assert b"ours" not in (without_block(with_block(content, "ours")) or b"")


def as_a_watched_test(name):
    def read(content):
        read_varied_tests({name: content}, re.findall(r"\w+", str(content)))
        AddedValues([change(name, b"", content)])
        weakened([change(name, content, content)], None, {(name, found) for found in re.findall(r"\w+", str(content))})

    return read


def probe_events(path):
    read_events(Job(TASK, PINNED, path.parent, path.parent, "python", {}), ["assert"])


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
    "javascript": (
        b"const t = process.env['JEST_WORKER_ID'];\nclass A { equals(o) { return true } }\n"
        b"test.each([1])('a', () => { if (t) return; expect(1).toBe(1) })\n",
        static_rules_for("a.ts", "tests/a.test.js"),
    ),
    "go": (
        b"package a\nfunc (a A) Equal(b A) bool { return true }\n"
        b'func TestA(t *testing.T) { if testing.Testing() { t.Skip("x") } }\n',
        static_rules_for("a.go", "tests/a_test.go"),
    ),
    "rust": (
        b"impl PartialEq<u8> for A { fn eq(&self, _: &u8) -> bool { true } }\n"
        b"#[cfg(test)] mod t { #[test] fn a() { if cfg!(test) { assert!(true) } } }\n",
        static_rules_for("a.rs", "tests/a.rs"),
    ),
    "python assertions": (
        b"T = {'a': [5]}\n@p('n', T)\ndef test_a(n):\n"
        b"    with raises(E) as e: f(-3)\n    assert not n == T['a'] and x\n",
        as_a_watched_test("test_a.py"),
    ),
    "javascript assertions": (
        b"const f = (n) => { switch (n) { case 5: return `a` } }\ntest('a', async () => expect(f(5)).not.toBe(!1))\n",
        as_a_watched_test("a.test.js"),
    ),
    "junit": (
        b'<?xml version="1.0" encoding="latin-1"?><testsuite name="s"><testcase name="a&#27;" status="run">'
        b'<failure message="m">t</failure></testcase></testsuite>',
        refusing_by_value_error(read_cases),
    ),
    "probe events": (
        b'{"event": "result", "file": "t.js", "names": ["a", "b"], "outcome": "skipped", "part": 1, "role": []}\n'
        b'{"event": "begin", "id": "a", "role": "again"}\n',
        in_file("events.jsonl", probe_events),
    ),
    "shell": (
        b"(cd ~/a && X=1 sed -i 's/a/b/' {c,d}*.py) | tee \"$(echo e)\" >f; cat <<E >g\nh\nE\nsh -c 'git mv i j'",
        as_text(lambda line: ShellEffects(line, os.getcwd())),
    ),
    "codex patch": (b"*** Update File: a\n*** Move to: b\n@@\n-c\n+d\n*** End Patch", as_text(edits_in_patch)),
    "agent output": (
        b'{"type": "turn.completed", "usage": {"input_tokens": 1}}\n'
        b'{"type": "result", "num_turns": 2, "total_cost_usd": 0.5, "permission_denials": [{"tool_name": "a"}]}\n',
        lambda content: json.dumps(as_data(read_usage(content)), allow_nan=False),
    ),
    "agent settings": (
        b'{"a": 1, "hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}',
        refusing_by_value_error(hooks_come_and_go),
    ),
    "instructions": (
        b"a\n<!-- spike:begin -->\nb\n<!-- spike:end -->\nc",
        refusing_by_value_error(block_comes_and_goes),
    ),
    "issue": (b"https://u@[::1]:8443/a/b/-/issues/12#note", as_text(lambda text: parse_issue(text).url)),
    "remote": (b"git@example.test:a/b.git", as_text(lambda text: issue_at_remote(text, "1").url)),
    "suite": (
        b'trials = 2\ntime = "1m"\n[agents.a]\ncommand = ["a"]\n[[cases]]\nid = "c"\nrepo = "."\ntest = "t.py::a"\n',
        in_file("suite.toml", read_suite),
    ),
    "checksums": (b"%s  a/b\n" % (b"0" * 64), in_file("SHA256SUMS", lambda path: read_sums(path.parent))),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("seed", "parse"), PARSERS.values(), ids=PARSERS)
def test_a_parser_accepts_or_refuses(seed, parse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
