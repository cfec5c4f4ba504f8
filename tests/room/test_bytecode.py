"""Bytecode goes from room to room only with the source that it was made of."""

import os
import subprocess
import sys

from spike.languages.python.bytecode import BytecodeCache


def imported(folder):
    argv, variables = [sys.executable, "-v", "-c", "import same, edited; print(same.N, edited.N)"], {"PATH": os.defpath}
    done = subprocess.run(argv, cwd=folder, env=variables, capture_output=True, text=True, check=True)
    return done.stdout.split(), [name for name in ("same", "edited") if f"matches {folder}/{name}.py" in done.stderr]


def test_only_an_unchanged_source_is_spared_compiling_and_no_link_is_followed(tmp_path):
    for name, number in (("one", 1), ("two", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "same.py").write_text("N = 1\n")
        (tmp_path / name / "edited.py").write_text(f"N = {number}\n")
    assert imported(tmp_path / "one") == (["1", "1"], [])
    (cache := BytecodeCache()).take_from(tmp_path / "one")
    cache.give_to(tmp_path / "two")
    assert imported(tmp_path / "two") == (["1", "2"], ["same"])

    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/same.py").write_text("N = 1\n")
    (tmp_path / "bad/__pycache__").symlink_to(tmp_path)
    cache.give_to(tmp_path / "bad")
    assert not [*tmp_path.glob("*.pyc")]
