"""Installed as `sitecustomize`: records the tests of any Python that goes on to import unittest."""

from __future__ import annotations

import importlib
import importlib.machinery
import os
import sys
from typing import Any


class _AfterUnittest:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "unittest":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_record(module: Any) -> None:
            execute(module)
            if _FOLDER in sys.path:
                importlib.import_module("spike_unittest").install()

        spec.loader.exec_module = execute_and_record
        return spec


def _run_the_displaced_one() -> None:
    spec: Any = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != _FOLDER])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


_FOLDER = os.path.dirname(__file__)
if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _AfterUnittest())
    _run_the_displaced_one()
