"""Prints what spike needs to know about this Python, as JSON."""

from __future__ import annotations

import importlib.util
import json
import os
import site
import sys


def survey(runner: str) -> dict[str, object]:
    sites = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        sites.insert(sys.prefix != sys.base_prefix, site.getusersitepackages())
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
