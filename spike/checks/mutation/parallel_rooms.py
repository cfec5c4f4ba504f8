"""More rooms for mutants. Each has a process, since a run's end takes its process's other children too."""

import math
import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from spike.checks.changed_code import new_code
from spike.checks.mutation.mutants import statements_by_fate
from spike.checks.mutation.mutator import Mutator, NoScore, seconds_for_mutants, traced_suite
from spike.checks.mutation.record import Mutant, MutantResults
from spike.judge.facts import Facts
from spike.model.errors import SpikeError
from spike.model.submission import Submission
from spike.model.task import Task
from spike.room.room import Room, open_room
from spike.room.workbench import Workbench


@contextmanager
def parallel_mutants(
    mutants: list[Mutant], task: Task, submission: Submission, bench: Workbench
) -> Iterator[Callable[[Room, Facts, bool], MutantResults]]:
    """Helpers begin at once. Yields a function that joins in with the caller's room, and returns what all found."""
    with ExitStack() as ending:
        turns: Iterator[int] = iter(range(len(mutants)))
        pipes = []
        if count := min(bench.rooms_at_a_time - 1, len(mutants)):
            context = multiprocessing.get_context("spawn")
            taken = context.Value("i", 0)
            turns = _turns(taken, len(mutants))
        for _ in range(count):
            ours, theirs = context.Pipe(duplex=False)
            given = (mutants, task, replace(submission, holdout=None), bench.for_another_process(task), taken, theirs)
            (helper := context.Process(target=_help, args=given)).start()
            theirs.close()
            ending.callback(helper.join)
            ending.callback(helper.terminate)
            pipes.append(ours)

        def finish(room: Room, facts: Facts, has_time_limit: bool) -> MutantResults:
            try:
                return try_the_rest(room, facts, has_time_limit)
            except NoScore as reason:
                return MutantResults([], why_not=room.masker.text(str(reason)))

        def try_the_rest(room: Room, facts: Facts, has_time_limit: bool) -> MutantResults:
            mutator, found, left_out = Mutator(room, submission, traced_suite(facts)), {}, set()
            until = time.monotonic() + (seconds_for_mutants(facts) if has_time_limit else math.inf)
            for number in turns:
                if time.monotonic() > until:
                    left_out.add(number)
                    continue
                bench.progress(f"Trying wrong versions of the change, {number + 1} of {len(mutants)}")
                found[number] = mutator.try_(mutants[number])
            for pipe in pipes:
                with suppress(EOFError):
                    found |= pipe.recv()
            # Whatever a helper took and never answered is tried here, where an error can be shown.
            due = (number for number in range(len(mutants)) if number not in left_out)
            tried = [found.get(number) or mutator.try_(mutants[number]) for number in due]
            return MutantResults(tried, len(left_out), statements_by_fate(new_code(facts), tried))

        yield finish


def _turns(taken: Any, count: int) -> Iterator[int]:
    while True:
        with taken.get_lock():
            number, taken.value = taken.value, taken.value + 1
        if number >= count:
            return
        yield number


def _help(
    mutants: list[Mutant], task: Task, submission: Submission, bench: Workbench, taken: Any, pipe: Connection
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt, SpikeError, OSError), open_room(bench, task) as room:
        mutator = Mutator(room, submission)
        found = {number: mutator.try_(mutants[number]) for number in _turns(taken, len(mutants))}
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that the room is removed whole
        pipe.send(found)
