"""What follows from the one declaration of each option."""

from dataclasses import replace

import pytest
from generate.options import option_records
from plain_facts import TASK
from support import REPO

from spike.model.errors import BadData, Usage
from spike.model.masking import Masker
from spike.model.options import Options
from spike.model.pin import Clock, Pin, read_pin
from spike.model.serialization import encode
from spike.task.pinned_options import options_from
from spike.task.settings import Settings, anchored


def test_the_generated_records_are_current():
    stale = [name for name, content in option_records().items() if (REPO / name).read_text() != content]
    assert stale == [], "run `make docs`"


def test_options_that_are_not_given_are_pinned_with_their_defaults(tmp_path):
    assert options_from(Settings(time="5m", no_commit=True), Masker({}, {}), tmp_path) == Options()


def test_options_are_pinned_under_their_keys_and_without_this_machines_paths(tmp_path):
    masker = Masker({str(tmp_path): "<repo>", str(tmp_path / ".venv"): "<env>"}, {})
    settings = Settings(
        check=[".venv/bin/ruff check", f"{tmp_path}/lint"],
        timeout="2m",
        allow=["regression", "hard-coded", "regression"],
        allow_host=["example.com"],
        min_strength=0.5,
    )
    assert options_from(settings, masker, tmp_path) == Options(
        checks=["<env>/bin/ruff check", "<repo>/lint"],
        timeout=120,
        allow=["hard-coded", "regression"],
        allow_hosts=["example.com"],
        min_strength=0.5,
        mutants=20,
    )


@pytest.mark.parametrize("value", [{"repeat": 0}, {"repeat": 1001}, {"mutants": -1}, {"nearby": 10_001}])
def test_a_number_out_of_range_is_refused_as_an_option_and_in_a_pin(value):
    with pytest.raises(Usage, match="must be from"):
        Settings(**value).validate()
    pin = Pin(replace(TASK, options=Options(**value)), Clock(deadline=2000, seconds=1000))
    with pytest.raises(BadData, match="never writes"):
        read_pin(encode(pin))


def test_paths_and_globs_are_anchored_where_they_were_written(tmp_path):
    written = Settings(python="python3", holdout="../../hidden", expose=["data"], scope=["src/*.py", "*.md", "!a/b"])
    assert anchored(written, tmp_path / "repo", tmp_path / "repo/app") == Settings(
        python="python3",
        holdout=str(tmp_path / "hidden"),
        expose=["app/data"],
        scope=["/app/src/*.py", "*.md", "!/app/a/b"],
    )
