"""Past a limit spike refuses at once, says which, and loses nothing."""

import os

import pytest
from support import TEST

from spike.model import limits
from spike.model.errors import BadData, OutOfTime
from spike.session import export
from spike.session.state import Spike
from spike.session.verify import Streams, verify


def test_a_file_over_the_limit_is_refused_by_name(opened):
    os.truncate(opened.write("huge.bin", ""), 101 << 20)
    assert "huge.bin is over the limit of 100 MiB" in opened.verify("true", code=65).stderr
    opened.write(".gitignore", "*.bin\n")
    opened.verify("true", code=0)


def test_a_tree_over_the_limit_is_refused_before_it_is_read(project):
    project.commit()
    for number in range(170):
        os.truncate(project.write(f"weights/{number}", ""), 100 << 20)
    assert "16 GiB, mostly for weights" in project.spike("start", TEST, code=65).stderr
    assert not (project.root / ".spike").exists()


def test_a_full_log_takes_no_more_steps(opened, monkeypatch):
    opened.verify("true", code=0)
    monkeypatch.setattr(limits, "STEPS", 1)
    with pytest.raises(OutOfTime, match="steps are used"):
        verify(["touch", "ran"], opened.root, Streams())
    assert not (opened.root / "ran").exists()


def test_a_bundle_over_the_limit_is_refused_before_it_is_packed_and_can_go_thin(shipped, monkeypatch):
    spike, out = Spike.latest(shipped.root), shipped.folder / "out"
    without_base = sum(path.stat().st_size for path in spike.evidence.rglob("*") if path.is_file())
    monkeypatch.setattr(limits, "BUNDLE_BYTES", without_base)
    monkeypatch.delattr("spike.evidence.bundle.delivery.write_base_bundle")
    with pytest.raises(BadData, match="--thin"):
        export.export(spike, out, thin=False, key=None)
    assert not out.exists()
    export.export(spike, out, thin=True, key=None)
    shipped.spike("replay", out, "--no-run", code=0)
