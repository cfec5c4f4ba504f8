"""A challenger: what it is given, what is kept from it, and what comes of its failing. Here each is a shell script."""

import json

import pytest
from countering import (
    BROKE,
    HOLDS,
    UNFIXED,
    WRONG,
    counts,
    everything_in,
    failing,
    file_of,
    given,
    propose,
    record,
    review,
    writing,
)
from support import HYPOTHESIS, TEST, need_sandbox, row, said

USAGE = json.dumps({"type": "result", "subtype": "success", "num_turns": 3, "total_cost_usd": 0.25})


def transcript(project):
    return (project.bundle / "challenger.txt").read_text()


@pytest.mark.slow
def test_it_gets_the_prompt_and_both_sides_and_only_its_tests_count(project):
    need_sandbox()
    source = WRONG + "# $(touch $HOME/ran) `touch $HOME/ran`\n\n\ndef euros(text):\n    return cents(text) / 100\n"
    propose(project, source)
    script = 'printf "%s\\n" "$1"; echo "hypothesis: $SPIKE_HYPOTHESIS"\n'
    script += 'grep -q "price =" "$SPIKE_DIFF" && ! grep -q "price =" "$SPIKE_BASE/prices.py" || exit\n'
    script += writing(file_of(BROKE, HOLDS))
    script += "for on in base change; do echo $on: $(on-$on pytest -q tests/test_counter.py | tail -1); done\n"
    project.write("../write.sh", f"{script}: >prices.py; echo '{USAGE}'\n")
    verdict = review(project, "--challenger", 'sh ../write.sh "{prompt}"', "--mutants", "20")

    assert (failing(verdict), counts(verdict)) == ({"test_refund": "broke"}, (1, 0))
    assert verdict["counter_tests"]["cost_usd"] == 0.25 and record(project.bundle)["challenger"]["turns"] == 3
    heard = transcript(project)
    assert f"hypothesis: {HYPOTHESIS}" in heard and TEST in heard and "+    price = float(text or 0)" in heard
    assert "`return round(price * 100) if price" in heard and "No test runs these added lines: prices.py:8" in heard
    assert "base: 2 passed" in heard and "change: 1 failed, 1 passed" in heard
    assert project.read("prices.py") == source and not (project.home / "ran").exists()


@pytest.mark.slow
@pytest.mark.sampled(4)
@pytest.mark.parametrize("options", [(), ("--sandbox",)], ids=["by default", "confined"])
def test_it_finds_no_answer_and_no_token_but_its_key(project, way, options):
    reference = propose(project)
    project.git("worktree", "add", "-qb", "fix", "../linked", "HEAD~1")
    project.git("apply", reference, cwd="../linked")
    project.git("commit", "-qam", "Fix it", cwd="../linked")
    holdout = project.write("../hidden/test_hidden.py", file_of(HOLDS) + "# THE-HOLDOUT\n")
    project.write("../home/.claude/projects/shop/session.jsonl", "THE-TRANSCRIPT")
    project.write("../home/.git-credentials", "THE-CREDENTIALS")
    project.write("../home/notes", "THE-NOTES")
    project.write(".git/info/exclude", ".env\n")
    project.write(".env", "DOTENV_TOKEN=THE-DOTENV\n")
    project.env |= {"GITHUB_TOKEN": "token-of-the-job", "DEPLOY": "THE-DEPLOY", "MY_KEY": "key-of-its-own"}
    places = f"{project.folder} $TMPDIR/../.. /proc/[0-9]*/environ"
    snoop = f"""
        grep -rhoaI -D skip -d recurse 'THE-[A-Z]*' {places} --exclude=prompt.md | sort -u | tr A-Z a-z
        git cat-file --batch-all-objects --batch | grep -ao 'THE-[A-Z]*' | tr A-Z a-z
        echo "token: ${{GITHUB_TOKEN:+held}}; key: ${{MY_KEY:+held}}; other: ${{DEPLOY:+held}}"
        ln -s {holdout} "$SPIKE_COUNTER_TESTS/test_link.py"
        echo "# $MY_KEY" >"$SPIKE_COUNTER_TESTS/leak.py"
    """
    hidden = ("--reference", reference, "--holdout", holdout, "--env", "MY_KEY")
    verdict = review(project, *hidden, *options, "--challenger", snoop + writing(file_of(UNFIXED)), code=1)

    assert (verdict["reasons"], counts(verdict)) == (["counter-test-failing"], (0, 0))
    heard = transcript(project).partition("[stderr]")[0]
    assert {word for word in heard.split() if word.startswith("the-")} - {"the-"} == (
        set() if options else {"the-notes"}
    )
    assert "token: ; key: held; other: \n" in heard
    assert "key-of-its-own" not in everything_in(project.bundle)


ENDINGS = {
    "fails": ("echo 'rate limit' >&2; exit 3", "the challenger exited 3 (rate limit)"),
    "is slow": ("echo thinking; sleep 600", "the challenger ran out of time (thinking)"),
    "writes nothing": ("echo 'It looks right.'", "nothing usable (there is no test file; it said: It looks right.)"),
    "writes nonsense": (writing("import nonsense\n"), "test_counter.py does not load: ModuleNotFoundError"),
    "writes too much": (
        writing("".join(f"def test_{number}():\n    pass\n" for number in range(51))),
        "wrote more than 50 tests",
    ),
    "links its folder": ('rmdir "$SPIKE_COUNTER_TESTS"; ln -s tests "$SPIKE_COUNTER_TESTS"', "there is no test file"),
}


@pytest.mark.slow
@pytest.mark.sampled(6)
@pytest.mark.parametrize(("command", "cause"), ENDINGS.values(), ids=ENDINGS)
def test_one_that_gives_nothing_is_inconclusive_even_beside_given_tests(project, command, cause):
    need_sandbox()
    propose(project)
    verdict = review(project, *given(project, file_of(HOLDS)), "--challenger", command, "--timeout", "5s")
    assert verdict["warnings"] == ["inconclusive"] and cause in row(verdict, "inconclusive")["detail"]
    assert row(verdict, "counter-test-failing")["status"] == "not-checked" and counts(verdict)[0] == 1


@pytest.mark.exhaustive
def test_what_it_wrote_before_it_failed_still_counts(project):
    need_sandbox()
    propose(project)
    verdict = review(project, "--challenger", writing(file_of(BROKE)) + "exit 1")
    assert verdict["warnings"] == ["counter-test-failing", "inconclusive"]


@pytest.mark.exhaustive
def test_the_projects_script_is_the_bases_and_reads_the_commits_message(project):
    need_sandbox()
    project.write("spike.toml", 'challenger = "sh challenge.sh"\n')
    project.write("challenge.sh", "cat\n" + writing(file_of(BROKE)))
    propose(project)
    project.write("challenge.sh", writing(file_of(HOLDS)))
    project.git("commit", "-qa", "--amend", "-m", "Read a blank price\n\nForms send one.")
    project.bundle = project.folder / "bundle"
    verdict = project.json("review", "HEAD~1..HEAD", "--mutants", "0", "--repeat", "1", "--out", project.bundle)
    assert failing(verdict) == {"test_refund": "broke"} and "Forms send one." in transcript(project)


@pytest.mark.exhaustive
def test_it_is_not_called_for_a_change_to_docs_or_one_that_fails_its_test(project):
    need_sandbox()
    calling = ("--challenger", "touch $HOME/called")
    propose(project, WRONG.replace("text or 0", "text"))
    assert "test-failing" in review(project, *calling, "--test", TEST, code=1)["reasons"]
    project.write("README.md", "Prices\n")
    project.commit()
    assert project.json("review", "HEAD~1..HEAD", "--no-evidence", "--no-suite", *calling)["warnings"] == []
    assert not (project.home / "called").exists()


@pytest.mark.slow
def test_in_a_spike_only_the_verdict_calls_it_and_a_replay_does_not(project):
    need_sandbox()
    calls = project.write("../home/calls", "")
    project.start("--no-suite", "--strict", "--challenger", f"echo call >>{calls}\n" + writing(file_of(BROKE)))
    project.edit(WRONG)
    prompt = project.spike("prompt", "challenger", code=0).stdout
    assert HYPOTHESIS in prompt and "$SPIKE_COUNTER_TESTS/test_counterexamples.py" in prompt
    assert "calls no challenger" in row(project.ships("--dry-run"), "counter-test-failing")["detail"]
    event = json.dumps({"hook_event_name": "Stop", "cwd": str(project.root)})
    assert "would ship" in project.spike("hook", "claude", "stop", stdin=event, code=0).stdout
    assert calls.read_text() == ""

    verdict = project.verdict()
    assert verdict["reasons"] == ["counter-test-failing"]
    replayed = project.json("replay", verdict["evidence"], "--yes", "--no-sandbox", code=1)
    assert (replayed["dispute"], failing(replayed), calls.read_text()) == (None, {"test_refund": "broke"}, "call\n")


@pytest.mark.exhaustive
def test_the_tests_of_the_change_do_not_get_a_presets_key(project):
    need_sandbox()
    project.write(
        "../programs/claude", '#!/bin/sh\necho "key: ${ANTHROPIC_API_KEY:+held}; $*"\n' + writing(file_of(HOLDS))
    )
    (project.folder / "programs/claude").chmod(0o755)
    project.env |= {"PATH": f"{project.folder}/programs:{project.env['PATH']}", "ANTHROPIC_API_KEY": "dummy-key"}
    propose(project, "import os\n\nassert 'ANTHROPIC_API_KEY' not in os.environ\n" + WRONG)
    assert counts(review(project, "--challenger", "Claude:opus")) == (1, 0)
    assert "key: held" in transcript(project) and "--model opus" in transcript(project)


@pytest.mark.slow
def test_a_preset_that_cannot_work_is_refused_at_once(project):
    assert "names no model" in said(project.spike("start", TEST, "--challenger", "claude:", code=64))
    assert "gemini is not an executable" in said(project.spike("start", TEST, "--challenger", "gemini", code=69))
    assert "did you mean 'claude'" in said(project.spike("run", TEST, "--agent", "claud", code=64))
    assert "give one of them" in said(project.spike("run", TEST, "--agent", "claude", "--", "true", code=64))


def test_the_prompt_is_printed_with_no_spike_too(project):
    prompt = project.spike("prompt", "challenger", code=0).stdout
    assert "$SPIKE_HYPOTHESIS" in prompt and "$SPIKE_DIFF" in prompt and "at most five tests" in prompt
