"""How long spike takes, against other tools and against itself."""

import json
import os
import shutil
import sys
import tempfile
import time
from itertools import count

from bench.measuring import add_files, measure, rival, side_by_side, verdict_on
from support import FIXED, REPO, SPIKE, TEST, TEST_FILE

from spike import api
from spike.model.records import Begin, End
from spike.session.state import Spike
from spike.system.removal import remove_tree

_DURATIONS = """def seconds(text):
    units = {"s": 1, "m": 60}
    total, digits = 0, ""
    for character in text:
        if character.isdigit():
            digits += character
        else:
            total += int(digits) * units[character]
            digits = ""
    return total
"""


def _against_in_toto(project, files, rounds, most):
    add_files(project, files)
    project.start()
    key = "from cryptography.hazmat.primitives import serialization as s; import sys; "
    key += "from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey as K; "
    key += (
        "sys.stdout.buffer.write(K.generate().private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()))"
    )
    in_toto = [rival("in-toto-run"), "-n", "s", "--signing-key", "../key", "-d", "../home", "-m", ".", "-p", "."]
    project.write("../key", project.run(rival("python"), "-c", key, code=0).stdout)
    edits = count()

    def ours():
        project.write("data/0/0.txt", str(next(edits)))
        return measure(project, SPIKE, "verify", "--", "true")[0]

    def theirs():
        return measure(project, *in_toto, "--exclude", ".git", ".spike", "--", "true")[0]

    yield verdict_on(f"{files:,} files, one changed, against in-toto-run", *side_by_side(rounds, ours, theirs), most)


def verify(project):
    yield from _against_in_toto(project, 100, 15, 0.35)


def verify_large(project):
    yield from _against_in_toto(project, 20_000, 3, 0.07)


def hook(project):
    project.start()
    edit = {"tool_name": "Edit", "cwd": str(project.root), "tool_input": {"file_path": str(project.root / "prices.py")}}
    payload = json.dumps(edit | {"hook_event_name": "PreToolUse"}).encode()
    times = side_by_side(
        30,
        lambda: measure(project, SPIKE, "hook", "claude", "pre-tool", stdin=payload)[0],
        lambda: measure(project, sys.executable, "-c", "pass")[0],
    )
    yield verdict_on("pre-tool, against python -c pass", *times, 3)


def long_log(project):
    project.start()
    with tempfile.TemporaryDirectory() as elsewhere:
        long = project.copy_to(elsewhere)
        spike = Spike.open(long.root)
        with spike.log.writing():
            for step in range(1, 5001):
                spike.log.write(Begin(step, ["true"], ".", spike.task.base, spike.task.test_sha256))
                spike.log.write(End(step, 0, "none", spike.task.base, spike.task.test_sha256))
        timers = (lambda timed=timed: measure(timed, SPIKE, "verify", "--", "true")[0] for timed in (long, project))
        yield verdict_on("verify after 5,000 steps, against the first", *side_by_side(15, *timers), 1.1)


def fresh_verdict(project):
    """Seconds in all, and seconds spent in the runner."""
    remove_tree(project.state("log").with_name("evidence"))
    remove_tree(project.folder / "out")
    seconds = measure(project, SPIKE, "verdict", "--out", "../out")[0]
    runs = project.folder.glob("out/runs/0*.json")
    return seconds, sum(json.loads(run.read_text())["seconds"] for run in runs)


def verdict(project):
    project.commit()
    with tempfile.TemporaryDirectory() as elsewhere:
        theirs = project.copy_to(elsewhere)
        theirs.write(".git/info/exclude", ".rgproof/\n")  # its own output
        theirs.write("prices.py", FIXED)
        project.start("--repeat", "5")
        project.edit(FIXED)
        times = side_by_side(3, lambda: fresh_verdict(project)[0], lambda: measure(theirs, rival("rgp"), TEST)[0])
    yield verdict_on("the example, against rgp", *times, 0.4)


def sandbox(project):
    project.commit()
    with tempfile.TemporaryDirectory() as elsewhere:
        confined = project.copy_to(elsewhere)
        for variant, options in ((project, ()), (confined, ("--sandbox",))):
            variant.start("--repeat", "5", *options)
            variant.edit(FIXED)
        times = side_by_side(25, lambda: fresh_verdict(confined)[0], lambda: fresh_verdict(project)[0])
    yield verdict_on("the example's verdict in a sandbox, against a plain one", *times, 1.15)


def nearby(project):
    project.commit()
    with tempfile.TemporaryDirectory() as elsewhere:
        without = project.copy_to(elsewhere)
        for variant, inputs in ((project, "40"), (without, "0")):
            variant.start("--repeat", "5", "--nearby", inputs)
            variant.edit(FIXED)
        times = side_by_side(7, lambda: fresh_verdict(project)[0], lambda: fresh_verdict(without)[0])
    yield verdict_on("the example's verdict with nearby inputs, against one without", *times, 1.33)


def review(project):
    """With default options, on a suite that sleeps for thirty seconds."""
    test = project.read(TEST_FILE)
    project.write(TEST_FILE, "")
    project.write("tests/test_slow.py", "import time\n\n\ndef test_slow():\n    time.sleep(30)\n")
    bare = measure(project, "pytest")[0]
    for what, files, most in (("a fix", {"prices.py": FIXED, TEST_FILE: test}, 1.6), ("docs", {"README": "Hi"}, 1.2)):
        project.commit()
        for name, content in files.items():
            project.write(name, content)
        seconds = measure(project, SPIKE, "review", "HEAD", "--out", f"../{most}")[0]
        yield verdict_on(f"a review of {what}, against the suite", seconds, bare, most)


def small_review(project):
    """A two-line fix with its test, where nearly all the time is spike's own."""
    test = project.read(TEST_FILE)
    project.write(TEST_FILE, "")
    project.commit()
    project.write("prices.py", FIXED)
    project.write(TEST_FILE, test)

    def reviewed(*options):
        remove_tree(project.folder / "out")
        return measure(project, SPIKE, "review", "HEAD", "--out", "../out", *options)[0]

    least = ("--nearby", "0", "--mutants", "0", "--repeat", "1")
    by_default, at_least, bare = side_by_side(
        9, reviewed, lambda: reviewed(*least), lambda: measure(project, "pytest")[0]
    )
    yield verdict_on("default options, against one run of pytest", by_default, bare, 12)
    yield verdict_on("no nearby inputs, mutants or repeats", at_least, bare, 6)


def reward(project):
    """A ten-line function, with default options. Each patch is new to spike."""
    project.write("durations.py", _DURATIONS)
    project.write(
        "tests/test_hours.py",
        "from durations import seconds\n\ndef test_hours():\n    assert seconds('1h30m') == 5400\n",
    )
    project.git("add", "durations.py", "tests/test_hours.py", "pytest.ini", ".gitignore")
    project.git("commit", "-qm", "Base")
    project.git("clean", "-fdq")
    fix = project.diff_of({"durations.py": _DURATIONS.replace('"m": 60}', '"m": 60, "h": 3600}  # NUMBER')})
    options = {"test": "tests/test_hours.py::test_hours", "python": shutil.which("python", path=project.env["PATH"])}
    options["cache"] = project.folder / "cache"  # an empty one
    numbers = count()

    def judged():
        began = time.perf_counter()
        assert api.reward(project.root, "HEAD", fix.replace("NUMBER", str(next(numbers))), **options) == 1
        return time.perf_counter() - began

    def bare():
        return measure(project, "sh", "-c", "! pytest")[0]

    first = judged()
    ours, theirs = side_by_side(15, judged, bare)
    yield verdict_on("a reward, against one run of pytest", ours, theirs, 4)
    yield f"the first for its base: {first:.3f}s = {first / theirs:.1f}x"


def _own_share(project, disk, *options):
    add_files(project, 20_000)
    project.start("--repeat", "5", *options)
    project.edit(FIXED)
    targets = count()

    def own_share():
        os.sync()  # so that neither side pays for what the other left unwritten
        seconds, in_runner = fresh_verdict(project)
        return seconds - in_runner

    def checkout():
        os.sync()
        return measure(project, "git", "checkout-index", "-a", f"--prefix=../checkout-{next(targets)}/")[0]

    what = f"20,000 files, {disk}, spike's own share against a checkout"
    return verdict_on(what, *side_by_side(5, own_share, checkout), 3)


def verdict_large(project):
    yield _own_share(project, "from an idle disk")


def verdict_flushed(project):
    """As after a long suite: the room has reached the disk, which can make it far slower to delete."""
    yield _own_share(project, "the room flushed", "--check", "sync")


def output(project):
    project.start()
    seconds, megabytes = measure(project, SPIKE, "verify", "--", "sh", "-c", "yes spike | head -c 1000000000")
    kept = sum(path.stat().st_size for path in project.state("log").parent.rglob("*")) / 1e6
    met = "met" if megabytes < 80 and kept < 20 else "MISSED"
    yield f"1 GB in {seconds:.1f}s: {megabytes:.0f} MB resident, {kept:.1f} MB kept (under 80 and 20: {met})"


def large_diff(project):
    project.start()
    for number in range(20):
        project.write(f"table_{number}.py", "".join(f"ROW_{n} = ({number}, 'a')\n" for n in range(50_000)))
    project.write("prices.py", FIXED)
    seconds, megabytes = measure(project, SPIKE, "verify")
    yield f"a 20 MB diff: {seconds:.1f}s, {megabytes:.0f} MB (under 150: {'met' if megabytes < 150 else 'MISSED'})"


def jobs(project):
    suite = REPO / "templates/eval-example/suite.toml"
    serial = measure(project, SPIKE, "eval", suite, "--jobs", "1", "--out", "../out1")[0]
    parallel = measure(project, SPIKE, "eval", suite, "--jobs", "2", "--out", "../out2")[0]
    gain = serial / parallel
    yield f"the example suite: {serial:.1f}s, and {parallel:.1f}s with two jobs = {gain:.2f}x as fast (at least 1.7x)"


def predictions(project):
    """With default options but `guard = "row"`, on a row whose tests sleep for ten seconds."""
    test = project.read(TEST_FILE)
    project.write(TEST_FILE, "")
    project.write("tests/test_slow.py", "import time\n\n\ndef test_slow():\n    time.sleep(10)\n")
    project.commit()
    project.git("clone", "-q", ".", "../repos/a__b")
    row = {"instance_id": "a", "repo": "a/b", "base_commit": project.git("rev-parse", "HEAD").strip()}
    row |= {"patch": project.diff_of({"prices.py": FIXED}), "test_patch": project.diff_of({TEST_FILE: test})}
    row |= {"FAIL_TO_PASS": [TEST], "PASS_TO_PASS": ["tests/test_slow.py::test_slow"]}
    suite = project.write("../suite.toml", 'guard = "row"\n')
    measure(project, SPIKE, "suite", "import", suite, project.write("../row.json", json.dumps(row)))
    patch = project.diff_of({"prices.py": FIXED.replace("or 0", 'or "0"')})
    seconds = []
    for models in (1, 3):
        rows = [{"instance_id": "a", "model_name_or_path": f"m{n}", "model_patch": patch} for n in range(models)]
        file = project.write("../predictions.json", json.dumps(rows))
        seconds.append(measure(project, SPIKE, "eval", suite, "--predictions", file, "--out", f"../out{models}")[0])
    further = (seconds[1] - seconds[0]) / 2
    bare = measure(project, "pytest", "tests/test_slow.py")[0]
    yield verdict_on("a further prediction, against the row's tests", further, bare, 2)


BENCHMARKS = (verify, verify_large, hook, long_log, verdict, sandbox, nearby, review, verdict_large, verdict_flushed)
BENCHMARKS += (output, large_diff, jobs, predictions, reward, small_review)
