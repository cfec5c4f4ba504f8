"""What the canaries of pytest and unittest share. A canary is a test that must fail: a pass means a rigged runner.

The *pinned* test is the one that the change must make pass.
"""

from __future__ import annotations

import functools
import importlib
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from types import TracebackType
from typing import Any

MUST_FAIL = "this canary must fail"

# Each test that spike adds has a role, under which its result is reported.
SAME_TEST = "same-test"  # a canary: the pinned test under its own name, made to fail at its end
AGAIN = "again"  # not a canary: the pinned test a second time
AFRESH = "afresh"  # nor this: it runs if the second time failed, without what the test's own file kept from before

# More roles: methods of `unittest.TestCase`, each with arguments for which it must fail.
FALSE_ASSERTIONS = {
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNone": (1,),
    "assertIsNotNone": (None,),
    "assertIn": (1, ()),
    "assertIsInstance": (1, str),
    "assertRaises": (ValueError, int),
}


def role_of(test: Any) -> str:
    """Give the role of a test that spike added. That of the project's own tests is empty."""
    return str(getattr(test, "_spike_role", ""))


def set_role(test: Any, role: str) -> None:
    """Mark a test as a canary of this kind."""
    test._spike_role = role


def failed_as_meant(test: Any, message: str) -> bool:
    """Tell a true failure from that of a same-test canary which failed for another reason, and so shows nothing."""
    return role_of(test) != SAME_TEST or MUST_FAIL in message


def load_anew(module_names: Iterable[str]) -> None:
    """Run the tests' modules once more, so that their lists, classes and decorators forget the earlier runs.

    Hypothesis, for one, refuses to run a method on a second instance of its class.
    """
    for name in dict.fromkeys(module_names):
        with suppress(Exception):  # one that cannot be loaded twice stays as it is
            module = sys.modules[name]
            loader = getattr(module.__spec__, "loader", None)
            if loader is not None and hasattr(loader, "exec_module"):
                loader.exec_module(module)
            else:
                importlib.reload(module)


def places_in(stack: TracebackType | None, root: str) -> list[str]:
    """List the project's lines that a traceback passes through, each as FILE:LINE."""
    lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(stack)]
    return [f"{file[len(root) + 1 :]}:{line}" for file, line in lines if file.startswith(root + "/")]


def fail() -> None:
    """Fail, with the message by which a canary is known to have failed as it should."""
    raise AssertionError(MUST_FAIL)


def made_to_fail(test: Any) -> Any:
    """Wrap a test so that it fails at its end. A runner that skips the body, or hides a failure, reports a pass."""
    import inspect  # only here, since most runs have no canary

    def failing(*arguments: Any, **keywords: Any) -> None:
        try:
            test(*arguments, **keywords)
        finally:
            fail()

    async def failing_later(*arguments: Any, **keywords: Any) -> None:
        try:
            await test(*arguments, **keywords)
        finally:
            fail()

    wrapper = failing_later if inspect.iscoroutinefunction(test) else failing
    return functools.wraps(test)(wrapper)
