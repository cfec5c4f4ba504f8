"""Starts the probe for unittest in any Python that goes on to import unittest. It is installed as `sitecustomize`."""

from __future__ import annotations

import importlib
import importlib.machinery
import os
import sys
from typing import Any

_PROBE_FOLDER = os.path.dirname(__file__)


class _UnittestFinder:
    """An import hook that finds unittest as Python would, and installs the probe once it has loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "unittest":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name)
        if spec is None:
            return None
        load = spec.loader.exec_module

        def load_and_install_probe(module: Any) -> None:
            load(module)
            if _PROBE_FOLDER in sys.path:  # the program may have replaced its path
                importlib.import_module("spike_unittest").install()

        spec.loader.exec_module = load_and_install_probe
        return spec


def _run_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` of the project or the system, which this one hides."""
    other_folders = [folder for folder in sys.path if folder != _PROBE_FOLDER]
    spec: Any = importlib.machinery.PathFinder.find_spec("sitecustomize", other_folders)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _UnittestFinder())
    _run_hidden_sitecustomize()
