"""The review that stands behind a reward."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from spike.evals.reward.messages import Problem
from spike.evals.trials.places import reward_cache
from spike.model.test_id import TestId
from spike.review.request import ReviewRequest
from spike.review.setup import ReviewSetup
from spike.room.workbench import Withheld
from spike.system.removal import remove_tree
from spike.task.settings import Settings, settings_from_table

_OWN_KEYWORDS = ("test", "hypothesis", "reference", "cache", "sandbox")
_DEFAULTS = Settings(repeat=1, fix_only=True)
_SECONDS_TO_KEEP_RUNS = 7 * 24 * 3600


def review_request(problem: Problem) -> ReviewRequest:
    """Ask for the review of an empty patch. Tests that are named belong to the base, and no patch can change them."""
    options = problem.options
    tests = options.get("test") or []
    tests = [tests] if isinstance(tests, str) else tests
    reference = options.get("reference")
    reference_file = Path(reference) if reference and Path(reference).is_file() else None
    cache = Path(options["cache"]) if options.get("cache") else _default_cache()
    is_confined = options.get("sandbox") is not False
    settings = settings_from_table(options, "the call of `reward`", _OWN_KEYWORDS)
    return ReviewRequest(
        commits=problem.base,
        patch=b"",
        tests=list(map(TestId, tests)),
        hypothesis=options.get("hypothesis") or "A patch",
        settings=replace(settings.over(_DEFAULTS), sandbox=None if is_confined else False),
        delivery=None,
        withheld=Withheld(tuple(filter(None, (cache, reference_file))), secrets=True, confines=is_confined),
        brings_tests=not tests,
        reference=reference_file.read_bytes() if reference_file else reference,
        cache=cache,
    )


def without_what_is_for_reviewers(setup: ReviewSetup, given: Settings) -> ReviewSetup:
    """Leave out examples, and those defaults of the project that are meant for a person who reads each verdict."""
    settings = setup.plan.settings
    mutants = settings.mutants if settings.min_strength is not None else given.mutants or 0
    settings = replace(settings, strict=False, challenger=given.challenger, mutants=mutants)
    setup.bench.seeks_examples = False
    return replace(setup, plan=replace(setup.plan, settings=settings))


def _default_cache() -> Path:
    """Give this user's cache of the runs on each base, without the bases that have not been asked for in a week."""
    cache = reward_cache()
    for runs in cache.glob("format-*"):
        with suppress(OSError):  # another process may have removed it
            if time.time() - runs.stat().st_mtime > _SECONDS_TO_KEEP_RUNS:
                remove_tree(runs)
    return cache
