"""A pytest plugin: notes each call from a test into the project that has literals for arguments, and its answer."""

import ast
import json
import os
import sys

import pytest


def _is_literal(value):
    try:
        return ast.literal_eval(repr(value)) == value
    except Exception:
        return False


def _trace(frame, _event, _argument):
    code = frame.f_code
    caller = frame.f_back.f_code.co_filename
    path = os.path.relpath(code.co_filename)
    if path.startswith("..") or "test" in path or "test" not in os.path.basename(caller):
        return None
    values = {name: frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]}
    given = " and ".join(f"{name} == {value!r}" for name, value in values.items() if _is_literal(value))
    raised = []

    def follow(_frame, event, argument):
        if event == "exception":
            raised[:] = [argument[0].__name__]
        elif event == "line":
            raised.clear()
        elif event == "return" and given:
            answer = f"raise {raised[0]}()" if raised else f"return {argument!r}" if _is_literal(argument) else None
            with open(os.environ["RECORDED_CALLS"], "a") as calls:
                if answer:
                    print(
                        json.dumps({"path": path, "function": code.co_name, "given": given, "answer": answer}),
                        file=calls,
                    )
        return follow

    return follow


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    sys.settrace(_trace)
    yield
    sys.settrace(None)
