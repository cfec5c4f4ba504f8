"""Choosing which project of a monorepo is judged in full: one with a red test, if any has one.

A red test fails on the base, the code before the change, and passes with the change.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from spike.checks.kind.files import changes_behaviour, files_by_kind
from spike.judge.facts import Facts
from spike.model.errors import CannotRun, Usage
from spike.model.paths import DOCS
from spike.model.runs import Run
from spike.model.submission import Progress
from spike.model.task import Project
from spike.review.already_red import with_red_tests_of_the_suite
from spike.review.request import ReviewRequest
from spike.review.setup import ReviewSetup, set_up_review

Searched = tuple[ReviewSetup, Run | None]  # with the suite's run on the base, if the search made one


@contextmanager
def set_up_where_the_proof_is(request: ReviewRequest, cwd: Path, progress: Progress) -> Iterator[Searched]:
    """Set up the review for the project with the most changed test files or, if that has no red test, one that has."""
    with ExitStack() as open_reviews:
        chosen = open_reviews.enter_context(_searched(request, cwd, progress))
        first, _ = chosen
        # One project's config must not let the code of another out of the sandbox.
        settings = replace(request.settings, sandbox=first.plan.settings.sandbox or request.settings.sandbox)
        for project in _projects_to_try(request, first):
            progress(f"Looking for a test that fails on the base in {project.folder}")
            # If its tests cannot be run, the verdict will say so.
            with suppress(CannotRun, Usage), ExitStack() as attempt:
                its_request = replace(request, project=project, settings=settings)
                setup, baseline = attempt.enter_context(_searched(its_request, cwd, progress))
                if setup.plan.tests:
                    chosen = setup, baseline
                    open_reviews.push(attempt.pop_all())
                    break
        yield chosen


@contextmanager
def _searched(request: ReviewRequest, cwd: Path, progress: Progress) -> Iterator[Searched]:
    """Set up a review of one project, and look for red tests in all of its suite if need be."""
    with set_up_review(request, cwd, progress) as setup:
        finds_its_tests = request.brings_tests and not request.tests
        yield with_red_tests_of_the_suite(setup) if finds_its_tests else (setup, None)


def _projects_to_try(request: ReviewRequest, setup: ReviewSetup) -> list[Project]:
    """List the other projects that may hold a red test, if the change has none yet and may need one.

    Those that hold a changed file come first. One that only depends on changed code may have an old red test.
    """
    is_chosen_by_the_user = request.tests or request.settings.command
    if setup.plan.tests or is_chosen_by_the_user or not setup.other_projects:
        return []
    draft = setup.draft()
    facts = Facts(draft, setup.submission_for(draft))
    if not changes_behaviour(facts):
        return []
    changed = [Path(change.path) for change in facts.changes if change.kind != DOCS]
    projects = [project for project in setup.other_projects if request.settings.runner in (None, project.runner)]
    touched = [project for project in projects if any(path.is_relative_to(project.folder) for path in changed)]
    if "refactor" not in files_by_kind(facts):
        return touched
    return touched + [project for project in projects if project not in touched]
