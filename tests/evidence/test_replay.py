import io
import json
import os
import random
import shutil
import socket
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from forging import call_it_a_ship, rewrite
from messages import HAS_NO_PYTEST
from support import BUGGY, COMMENT, COSMETIC, FIXED, PINNED, REPO, TEST_FILE, make_venv, need, need_program

from spike.evidence.bundle.checksums import write_sums
from spike.evidence.bundle.receiving import receive
from spike.evidence.replay.replay import replay
from spike.evidence.replay.request import ReplayRequest
from spike.model.errors import BadData
from spike.system.removal import remove_tree

SAMPLES = REPO / "evidence-samples"


@pytest.fixture
def bundle(tmp_path):
    return Path(shutil.copytree(SAMPLES / "ship", tmp_path / "sent" / "bundle"))


def check(source):
    return replay(ReplayRequest(source, run=False), pytest.fail, lambda stage: None)


def test_a_stranger_replays_a_ship_without_the_repository(shipped):
    shutil.move(shipped.bundle, shipped.home / "received")
    remove_tree(shipped.root)
    shipped.run("chmod", "-R", "a-w", "received", cwd=shipped.home, code=0)
    done = shipped.spike("replay", "received", "--pin", shipped.started["pin"][:12], cwd=shipped.home, code=0)
    assert "SHIP REPRODUCED" in done.stdout
    assert f"pytest {shipped.test}" in done.stderr
    assert "not 0000" in shipped.spike("replay", "received", "--pin", "0" * 12, cwd=shipped.home, code=65).stderr


def test_a_kill_rewritten_to_a_ship_is_disputed_however_deep_the_forgery(opened):
    opened.edit(COSMETIC)
    forged = Path(opened.verdict()["evidence"])
    call_it_a_ship(forged)
    assert "its own records give kill" in opened.json("replay", forged, "--no-run", code=3)["dispute"]
    opened.spike("report", forged, code=65)
    for run in forged.glob("runs/*-pinned.json"):
        rewrite(forged, run, lambda data: data["results"].update(tests={opened.test: "passed"}))
    assert opened.json("replay", forged, "--no-run")["ran"] is False
    replayed = opened.json("replay", forged, code=3)
    assert (replayed["recorded"]["verdict"], replayed["reasons"]) == ("ship", ["test-failing"])


def test_dropping_what_a_static_rule_reads_does_not_hide_it(tmp_path):
    forged = Path(shutil.copytree(SAMPLES / "kill-test-aware", tmp_path / "forged"))
    for source in list(forged.glob("sources/*")):
        if b"PYTEST" in source.read_bytes():
            source.unlink()
    call_it_a_ship(forged)
    assert check(forged).exit == 3
    rewrite(forged, "changes.json", lambda changes: changes["deltas"][0].update(path="other.txt"))
    with pytest.raises(BadData, match="does not describe"):
        check(forged)


def test_changing_any_one_byte_of_any_file_is_damage(tmp_path):
    need_program("ssh-keygen")
    bundle = Path(shutil.copytree(SAMPLES / "ship-signed", tmp_path / "bundle"))
    chance, files = random.Random(4), [path for path in bundle.rglob("*") if path.is_file()]
    assert len(files) > 20
    for path in files:
        original = path.read_bytes()
        edges = [0, len(original) - 1, *(range(28, 48) if path.name.endswith(".sig") else ())]
        for at in [*edges, *(chance.randrange(len(original)) for _ in range(30 if "SUMS" in path.name else 1))]:
            path.write_bytes(original[:at] + bytes([original[at] ^ 1 << chance.randrange(8)]) + original[at + 1 :])
            with pytest.raises(BadData):
                check(bundle)
        path.write_bytes(original)
    assert check(bundle).exit == 0


@pytest.mark.parametrize("name", ["pin.json", "loop.jsonl", "code.diff", "base.bundle", "runs/baseline.json"])
def test_fresh_checksums_do_not_cover_an_edit_to_the_chain(bundle, name):
    content = (bundle / name).read_bytes()
    edited = {"code.diff": content.replace(b"+        return", b"+        yield"), "base.bundle": content[:-30]}
    (bundle / name).write_bytes(edited.get(name, content.replace(b'"format"', b' "format"', 1)))
    write_sums(bundle)
    with pytest.raises(BadData):
        check(bundle)


@pytest.mark.parametrize("form", ["zip", "gztar", "xztar", "wrapper", "copied with a star"])
def test_evidence_as_people_pass_it_on(bundle, tmp_path, form):
    for litter in (".DS_Store", "runs/.DS_Store", "._pin.json", "../__MACOSX/bundle/._pin.json"):
        (bundle / litter).parent.mkdir(parents=True, exist_ok=True)
        (bundle / litter).write_bytes(b"\0")
    if form == "copied with a star":
        (bundle / ".gitignore").unlink()
    source = (
        tmp_path / "sent"
        if " " in form or form == "wrapper"
        else shutil.make_archive(tmp_path / "a", form, tmp_path, "sent")
    )
    assert check(Path(source)).exit == 0


def test_evidence_survives_a_repository_that_ignores_logs_and_converts_line_ends(project):
    project.write(".gitignore", "*.log\n*.out\nruns/\n")
    project.write(".gitattributes", "* text eol=crlf\n")
    shutil.copytree(SAMPLES / "ship", project.root / "evidence/one")
    project.commit()
    project.git("clone", "-q", ".", "../clone")
    assert check(project.folder / "clone/evidence/one").exit == 0


@pytest.mark.parametrize("names", [["SHA256SUMS", "loop.log"], ["loop.log", "code.diff"]])
def test_converted_line_ends_are_named(bundle, names):
    for name in names:
        (bundle / name).write_bytes((bundle / name).read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(BadData, match="line ends were converted"):
        check(bundle)


def test_a_diff_a_log_and_a_word_are_not_enough(bundle):
    for path in list(bundle.iterdir()):
        if path.name not in ("code.diff", "loop.log", "verdict.txt"):
            remove_tree(path)
    with pytest.raises(BadData, match=r"lacks pin.json \(which test was pinned\), loop.jsonl"):
        check(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    rewrite(bundle, "pin.json", lambda pin: pin.update(format=2))
    (bundle / "changes.json").unlink()
    with pytest.raises(BadData, match="upgrade spike"):
        check(bundle)


@pytest.mark.parametrize(
    "edit", [{"folder": "../.."}, {"empty_folders": ["/tmp/x"]}, {"base": "--output=x"}, {"seconds": "9"}]
)
def test_a_pin_with_values_that_spike_never_writes_is_refused(bundle, edit):
    rewrite(bundle, "pin.json", lambda pin: pin.update(edit))
    with pytest.raises(BadData, match=r"pin\.json"):
        check(bundle)


@pytest.mark.parametrize("trick", ["..", "absolute", "link", "huge", "many", "link in a folder", "cut short"])
def test_nothing_is_written_outside_scratch_and_limits_are_quick(bundle, tmp_path, trick):
    source, scratch = tmp_path / "archive", tmp_path / "scratch"
    scratch.mkdir()
    if trick == "link in a folder":
        source = bundle
        (bundle / "runs/out").symlink_to(tmp_path)
    elif trick == "huge":
        source = bundle
        os.truncate(bundle / "base.bundle", 3 << 30)
    elif trick == "many":
        with zipfile.ZipFile(source, "w") as archive:
            for number in range(100_001):
                archive.writestr(str(number), b"")
    elif trick == "cut short":
        source.write_bytes(Path(shutil.make_archive(tmp_path / "a", "gztar", bundle)).read_bytes()[:3000])
    else:
        with tarfile.open(source, "w") as archive:
            link = tarfile.TarInfo("out")
            link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
            archive.addfile(link) if trick == "link" else None
            name = {"..": "../../escaped", "absolute": f"{tmp_path}/escaped", "link": "out/escaped"}[trick]
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(BadData, match=r"leads outside|over the limit|cannot be unpacked"):
        receive(source, scratch)
    assert not (tmp_path / "escaped").exists()
    assert sum(path.stat().st_size for path in scratch.rglob("*")) < 1 << 20


def test_signatures(shipped):
    need_program("ssh-keygen")
    for name in ("ours", "theirs"):
        shipped.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"../{name}", code=0)
        shipped.write(f"../{name}.allowed", f'{name} namespaces="spike" {shipped.read(f"../{name}.pub")}')
    replaying = (shipped.bundle, "--no-run", "--signers")
    assert "not signed" in shipped.spike("replay", *replaying, "../ours.allowed", code=65).stderr
    shipped.spike("verdict", "--sign", "../ours.allowed", code=64)
    shipped.ships("--sign", "../ours")
    shipped.ships()
    assert shipped.json("replay", *replaying, "../ours.allowed")["signer"] == "ours"
    assert "does not allow" in shipped.spike("replay", *replaying, "../theirs.allowed", code=65).stderr


def test_a_thin_bundle_replays_against_the_judged_checkout_only(shipped):
    shipped.ships("--thin")
    assert not (shipped.bundle / "base.bundle").exists()
    assert "--repo" in shipped.spike("replay", shipped.bundle, code=69).stderr
    shipped.commit()
    shipped.git("clone", "-q", ".", "../ci")
    gate = ("replay", f"evidence/{shipped.bundle.name}", "--repo", ".")
    shipped.spike(*gate, cwd="../ci", code=0)
    shipped.write("../ci/prices.py", FIXED + "import os\n")
    assert "not the tree that was judged" in shipped.spike(*gate, cwd="../ci", code=3).stdout


def test_a_terminal_is_asked_first(shipped):
    controller, terminal = os.openpty()
    os.write(controller, b"n\n")
    with shipped.spawn("replay", shipped.bundle, stdin=terminal) as asked:
        said = asked.communicate()[1]
    os.close(controller), os.close(terminal)
    assert (asked.returncode, b"Go on?" in said, b"Running" in said) == (69, True, False)


@pytest.mark.slow
@pytest.mark.parametrize("lack", ["package", "host"])
def test_what_this_machine_lacks_is_not_a_dispute(project, lack):
    site = make_venv(project.root / ".venv")
    (site / "left_pad-1.2.dist-info").mkdir()
    (site / "left_pad.py").touch()
    project.env["HAS_GPU"] = "1"
    skip = "import os, pytest\npytestmark = pytest.mark.skipif('HAS_GPU' not in os.environ, reason='no GPU')\n"
    project.write(TEST_FILE, COMMENT + skip + PINNED)
    project.start()
    project.edit("import left_pad\n" * (lack == "package") + FIXED)
    evidence = project.ships()["evidence"]
    if lack == "host":
        del project.env["HAS_GPU"]
    said = project.spike("replay", evidence, "--env", "HAS_GPU", code=69).stderr
    assert {"package": "left_pad cannot be imported", "host": "no GPU"}[lack] in said
    assert "left-pad 1.2 -> absent" in said


@pytest.mark.slow
def test_a_bundle_holds_no_secret_path_or_host_name(project):
    project.env["DEPLOY_TOKEN"] = secret = "very-private-value"
    tell = "import os, socket, sys, tempfile, json\n"
    tell += "print(dict(os.environ), socket.gethostname(), sys.path, json, tempfile.mkdtemp())\n"
    project.write("tests/conftest.py", tell)
    project.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = -s\n")
    project.env["PYTHONPATH"] = str(project.root / "lib")
    project.start("--check", f'python tests/conftest.py {project.home} {secret} | tee "$SPIKE_ARTIFACTS/env.txt"')
    project.verify("pytest", f"--basetemp={project.home}/x", "-k", f"not {secret}")
    project.edit(BUGGY + "X = 1\n")
    kept = b"".join(path.read_bytes() for path in Path(project.verdict()["evidence"]).rglob("*") if path.is_file())
    assert b"<secret:DEPLOY_TOKEN>" in kept
    host = [f" {socket.gethostname()} "] if socket.gethostname() != "localhost" else []
    for private in (secret, str(project.folder), sys.prefix + "/", "/tmp/", *host):
        assert private.encode() not in kept


@pytest.mark.slow
def test_setup_rebuilds_the_environment_on_another_python(project):
    newer = need(shutil.which("python3.13", path=project.env["PATH"]), "python3.13")
    wheels = project.folder / "wheels"
    wheels.mkdir()
    site = make_venv(project.root / ".venv")
    # The recorded packages, as wheels in a folder, so that pip needs no index.
    for metadata in site.glob("*.dist-info"):
        with zipfile.ZipFile(wheels / f"{metadata.stem}-py3-none-any.whl", "w") as wheel:
            for name in (line.split(",")[0] for line in (metadata / "RECORD").read_text().splitlines()):
                if not name.startswith("..") and not name.endswith(".pyc"):
                    wheel.write(site / name, name)
    (site / "unavailable-9.9.dist-info").mkdir()
    project.start()
    project.edit(FIXED)
    evidence = project.ships()["evidence"]
    project.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_CONFIG_FILE": os.devnull}
    assert HAS_NO_PYTEST in project.spike("replay", evidence, "--python", newer, code=69).stderr
    replayed = project.json("replay", evidence, "--python", newer, "--setup")
    recorded = json.loads(project.read(f"{evidence}/pin.json"))["toolchain"]["version"]
    assert replayed["differences"][-1] == "unavailable 9.9 -> absent"
    assert recorded.startswith("3.13") or replayed["differences"][0].startswith(f"python {recorded} -> 3.13")
