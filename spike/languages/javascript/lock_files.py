"""Reading the versions that the lock files of npm, pnpm and yarn pin.

Only npm's says which packages the code needs at run time. The other two are read line by line, since programs write
them in one layout, and yarn's older format is no YAML.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from spike.languages.requirements import Requirement

_NAME = r"(?P<name>(?:@[^/@\s]+/)?[^/@\s\"']+)"  # `ms` or `@types/ms`
_VERSION = r"(?P<version>\d+\.\d+\.\d+[0-9A-Za-z.+-]*)"
# A package's key: `  ms@2.1.3:` in version 9, `  /ms@2.1.3(peer@1.0.0):` in 6, and `  /ms/2.1.3_peer@1.0.0:` in 5.
_PNPM_KEY = rf"""(?m)^  ["']?/?{_NAME}[@/]{_VERSION}"""
_PNPM_PACKAGES = r"(?ms)^packages:$(.*?)(?=^\S|\Z)"  # that section, up to the next
# A line such as `"ms@^2.1.1", ms@^2.1.3:`, and below it `  version "2.1.3"` or `  version: 2.1.3`.
_YARN_ENTRY = rf"""(?m)^"?{_NAME}@(?P<ranges>.*):\n(?:  .*\n)*?  version:? "?{_VERSION}"""
LOCAL_PROTOCOLS = ("workspace:", "link:", "portal:", "file:")
_NOT_ALWAYS_INSTALLED = ("dev", "optional", "devOptional", "peer", "extraneous")


def pins_of_npm_lock(text: str, path: str) -> list[Requirement]:
    """List the pins of `package-lock.json` or `npm-shrinkwrap.json`."""
    pins = []
    for name, details in _packages_of_npm_lock(json.loads(text or "{}")):
        if re.fullmatch(_VERSION, details.get("version", "")):  # a link has none
            is_for_run_time = not any(details.get(flag) for flag in _NOT_ALWAYS_INSTALLED)
            pins.append(Requirement(name, details["version"], path, is_for_run_time))
    return pins


def pins_of_pnpm_lock(text: str, path: str) -> list[Requirement]:
    """List the pins of `pnpm-lock.yaml`."""
    packages = "".join(re.findall(_PNPM_PACKAGES, text))
    return [Requirement(key["name"], key["version"], path) for key in re.finditer(_PNPM_KEY, packages)]


def pins_of_yarn_lock(text: str, path: str) -> list[Requirement]:
    """List the pins of `yarn.lock`, in the format of yarn 1 or of its successors."""
    return [
        Requirement(entry["name"], entry["version"], path)
        for entry in re.finditer(_YARN_ENTRY, text)
        if not entry["ranges"].startswith(LOCAL_PROTOCOLS)
    ]


def _packages_of_npm_lock(table: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each package's name and details. They are listed by folder, or before npm 7 nested by name."""
    if "packages" in table:
        for folder, details in table["packages"].items():
            if "node_modules/" in folder:
                yield folder.rpartition("node_modules/")[2], details
        return
    for name, details in table.get("dependencies", {}).items():
        yield name, details
        yield from _packages_of_npm_lock(details)
