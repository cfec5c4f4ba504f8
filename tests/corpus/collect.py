"""A pytest plugin that copies the evidence which each passing test leaves behind into `$SPIKE_CORPUS_FOLDER`."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield  # raises if the test failed
    folder = item.funcargs.get("tmp_path")
    if folder is not None:
        _copy_bundles(folder, _story_name(item))
    return result


def _story_name(item):
    """For example `test_kinds.a_comment_ships-1a2b`. The digest tells apart names that are cut alike."""
    name = re.sub(r"\W+", "_", item.name.removeprefix("test_"))[:70]
    digest = hashlib.sha256(item.nodeid.encode(errors="replace")).hexdigest()[:4]
    return f"{item.path.stem}.{name}-{digest}"


def _copy_bundles(folder, story):
    bundles = [Path(parent) for parent, _, names in os.walk(folder) if {"verdict.json", "SHA256SUMS"} <= set(names)]
    for number, bundle in enumerate(sorted(bundles), 1):
        target = Path(os.environ["SPIKE_CORPUS_FOLDER"], f"{story}.{number}")
        shutil.copytree(bundle, target, symlinks=True, ignore=shutil.ignore_patterns("base.bundle"))
