"""Hears the assertions of a rewritten test file, and tells a listener what each compared and whether it held.

spike turns `assert f(7) == 4`, the first assertion of test_it.py, into:

    with _spike_("test_it.py", 0, 0) as _spike_0: assert _spike_0(0, 0, "==", (f(7))) == _spike_0(0, 1, "==", (4))

The arguments of `_spike_` are the file, the assertion's number in it, and 1 if it expects an error. Each operand is
passed with the number of its comparison, its side (0 is the left) and the operator.
"""

from __future__ import annotations

import builtins
from contextlib import suppress
from typing import Any, Callable


class Listener:
    """An instrument that wants to know of assertions. This one ignores them."""

    expecting_errors = 0  # how many assertions that expect an error are under way

    def encode(self, operand: Any) -> str:
        """Write an operand as JSON."""
        return "null"

    def before_comparing(self, operator: str, left: Any, right: Any) -> None:
        """Look at two operands that are about to be compared."""

    def ended(self, assertion: Assertion, error: BaseException | None) -> bool:
        """Take note of an assertion that held, or raised `error`. Return True to let the test go on regardless."""
        return False


class Assertion:
    """One run of one assertion. It is entered around the statement, and called with each operand."""

    def __init__(self, listener: Listener, file: str, number: int, expects_error: int) -> None:
        self.file = file
        self.number = number
        self.expects_error = expects_error
        self.values: dict[str, list[str]] = {}  # the operands as JSON, by the number of their comparison
        self._listener = listener
        self._left_operands: dict[int, Any] = {}

    def __enter__(self) -> Assertion:
        self._listener.expecting_errors += self.expects_error
        return self

    def __call__(self, comparison: int, side: int, operator: str, operand: Any) -> Any:
        encoded = self._listener.encode(operand)
        if side == 0:
            self._left_operands[comparison] = operand
            self.values[str(comparison)] = []
        self.values.setdefault(str(comparison), []).append(encoded)
        if side == 1 and comparison in self._left_operands:
            with suppress(Exception):  # the operands' own methods may do anything
                self._listener.before_comparing(operator, self._left_operands.pop(comparison), operand)
        return operand

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._left_operands.clear()  # or the test's objects would outlive their use
        self._listener.expecting_errors -= self.expects_error
        if error is not None and self._listener.expecting_errors:
            return False  # an assertion around this one is waiting for the error
        return self._listener.ended(self, error)

    def call(self, statement: Callable[[Assertion], Any]) -> Any:
        """Run an assertion that is the body of a lambda, where no `with` can stand."""
        with self:
            return statement(self)


def report_to(listener: Listener) -> None:
    """Send every assertion that begins from here on to this listener."""

    def begin(file: str, number: int, expects_error: int) -> Assertion:
        return Assertion(listener, file, number, expects_error)

    vars(builtins)["_spike_"] = begin
