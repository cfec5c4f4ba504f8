"""A script that prints what spike needs to know about the Python that runs it, as a last line of JSON."""

from __future__ import annotations

import importlib.util
import json
import os
import site
import sys


def survey(runner: str) -> dict[str, object]:
    """Describe this Python, and tell whether it can import the test runner."""
    sites = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        # The user's own packages come first, except in a venv, where they follow the venv's.
        is_venv = sys.prefix != sys.base_prefix
        sites.insert(1 if is_venv else 0, site.getusersitepackages())
    return {
        "executable": sys.executable,
        "version": "{}.{}.{}".format(*sys.version_info),
        "platform": f"{sys.platform}-{os.uname().machine}",
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "base_executable": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
        "library": os.path.dirname(os.__file__),
        "sites": [folder for folder in sites if os.path.isdir(folder)],
        "path": [folder for folder in sys.path if os.path.isdir(folder)],
        "has_runner": importlib.util.find_spec(runner) is not None,
    }


if __name__ == "__main__":
    del sys.path[0]  # this script's own folder
    print("\n" + json.dumps(survey(sys.argv[1])))
