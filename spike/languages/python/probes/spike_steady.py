"""Gives each run of a test the same time and the same random numbers, on whichever version of the code it runs.

Its orders are the fields of `Circumstances`, in spike/languages/watching/orders.py.
"""

from __future__ import annotations

import hashlib
import importlib.machinery
import importlib.util
import os
import random
import sys
from typing import Any, Callable

import spike_clock

_SECONDS_AFTER_THE_IMPORTS = 1  # when each run begins, so that a time that was taken too early shows
_ONE_EXTREME_RUN_IN = 8
_MOST_EXTREME_DRAWS = 8  # or a loop that draws until it has a new number would not end
# Temporary files must not clash, and a test that draws its inputs must be seen to.
_DRAWING_FOR_THEMSELVES = ("tempfile", "hypothesis")

_seed_a_generator = random.Random.seed
_state_of_random = random.getstate  # bound on import, since a test may replace it


class SteadyWorld:
    """The clock and the sources of chance of one process."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._moment = orders["clock"]
        self._seeds = orders["seeds"]
        self._clock: spike_clock.StoppedClock | None = None
        self._stream = "imports"
        self._draws = 0
        self._stream_of_uuids = "uuids of imports"
        self._uuids = 0
        self._extreme_draws = 0  # that this run has left
        self._seed = 0
        self._state_of_random: object = None  # as the run began
        self._state_of_numpy: object = None

    def __deepcopy__(self, memo: object) -> SteadyWorld:
        return self

    def install(self) -> None:
        """Take over, before the project is imported."""
        random.seed(self._seed)
        self._after_import("numpy.random", self._seed_numpy)
        if self._moment is None:
            return
        os.urandom = vars(random)["_urandom"] = self.urandom  # uuid, secrets and numpy's generators draw from these
        self._seed_new_generators()
        self._draw_the_highest_at_times()
        # time-machine writes into the C functions that it expects to find.
        if sys.implementation.name == "cpython" and not importlib.util.find_spec("time_machine"):
            self._clock = spike_clock.StoppedClock(self._moment)
            self._clock.install()
            self._after_import("asyncio", self._clock.follow_asyncio)

    def begin_a_run(self, variant: int, repetition: int) -> None:
        """Set the clock and the seeds for a run of the variant with this number, which has run so often before."""
        self._seed = {"same": 0, "by-variant": variant + 1, "by-run": repetition + 1}[self._seeds]
        self._stream = f"seed {self._seed}"
        self._draws = 0
        # A uuid has no bounds to try, and one that stays put shows which inputs matter.
        self._stream_of_uuids = f"uuid {self._seed if self._seeds == 'by-run' else 0}"
        self._uuids = 0
        self._extreme_draws = _MOST_EXTREME_DRAWS if self._seed and self._seed % _ONE_EXTREME_RUN_IN == 0 else 0
        random.seed(self._seed)
        if self._clock:
            self._clock.set(self._moment + _SECONDS_AFTER_THE_IMPORTS)
        if self._moment is not None and "numpy.random" in sys.modules:
            self._seed_numpy(sys.modules["numpy.random"])
        self._state_of_random = _state_of_random()

    def has_drawn(self) -> bool:
        """Tell whether this run has drawn a random number, other than for a uuid."""
        has_moved = self._state_of_random != _state_of_random() or self._state_of_numpy != _state_of_numpy()
        return bool(self._draws) or has_moved

    def urandom(self, size: int) -> bytes:
        """Stand in for `os.urandom`."""
        if _is_called_by(("uuid",)):
            self._uuids += 1
            return _bytes_from(f"{self._stream_of_uuids} {self._uuids}", size)
        self._draws += 1
        return _bytes_from(f"{self._stream} {self._draws}", size)

    def _seed_numpy(self, module: Any) -> None:
        module.seed(self._seed)
        self._state_of_numpy = _state_of_numpy()

    def _draw_the_highest_at_times(self) -> None:
        """Begin some runs with the highest integer that `random` may give, which one seed in a thousand would."""
        generator = vars(random)["_inst"]
        usual_draw = generator._randbelow

        def draw_below(limit: int) -> Any:
            drawn = usual_draw(limit)
            self._extreme_draws -= 1
            return max(limit - 1, 0) if self._extreme_draws >= 0 else drawn

        generator._randbelow = draw_below

    def _seed_new_generators(self) -> None:
        """Make `random.Random()` draw its seed from here."""

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None and not _is_called_by(_DRAWING_FOR_THEMSELVES):
                a = self.urandom(16)
            _seed_a_generator(generator, a, version)

        random.Random.seed = seed  # type: ignore[method-assign,assignment]

    def _after_import(self, name: str, adjust: Callable[[Any], object]) -> None:
        """Adjust a module once it is loaded. It draws nothing by loading, so it does not matter when that happens."""

        def load(execute: Callable[[Any], object], module: Any) -> None:
            draws = self._draws
            execute(module)
            self._draws = draws
            adjust(module)

        if name in sys.modules:
            adjust(sys.modules[name])
        else:
            sys.meta_path.insert(0, _ImportHook(name, load))


class _ImportHook:
    """Has one module loaded through `load`, which is given the usual way to do so."""

    def __init__(self, name: str, load: Callable[[Callable[[Any], object], Any], None]) -> None:
        self._name = name
        self._load = load

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name == self._name else None
        if spec and spec.loader:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._load(execute, module)
        return spec


def _state_of_numpy() -> object:
    try:
        _, key, position, *_ = sys.modules["numpy.random"].get_state()
        return key[0], position
    except Exception:  # it is not loaded, or a test has replaced it
        return None


def _bytes_from(name: str, size: int) -> bytes:
    return hashlib.shake_128(name.encode(errors="replace")).digest(size)


def _is_called_by(packages: tuple[str, ...]) -> bool:
    """Tell whether the nearest caller outside `random` and this module belongs to one of these packages."""
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in ("random", __name__):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0] in packages
