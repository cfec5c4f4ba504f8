"""Lets pip install spike from a checkout with no network, by lending it the packages that the tests run with."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import REPO

PACKAGES = sysconfig.get_path("purelib")
OFFLINE = {
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_NO_INDEX": "1",
    "PIP_NO_DEPS": "1",
    "PIP_IGNORE_INSTALLED": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
    "PYTHONPATH": PACKAGES,  # for the build backend
    "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
}


def lend_dependencies(folder):
    """To the one environment under `folder` that has spike installed."""
    (installed,) = folder.glob("**/site-packages/spike_toolkit-*.dist-info")
    installed.with_name("dependencies.pth").write_text(PACKAGES + "\n")


def install_wheel(folder):
    """Builds spike's wheel and installs it in a new venv under `folder`. Returns that venv."""
    venv = folder / "env"
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-q", *folder.glob("*.whl")]
    subprocess.run(install, env=os.environ | OFFLINE, check=True)
    lend_dependencies(venv)
    return venv


def copy_with_folder(target, folder, added_as, listing, after):
    """Copy spike to `target` with one more folder, which is named in the file `listing` on the line below `after`."""
    # Other tests write bytecode meanwhile, by way of files that vanish.
    bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPO / "spike", target / "spike", ignore=bytecode)
    shutil.copytree(REPO / "templates", target / "templates", ignore=bytecode)
    shutil.copytree(folder, target / "spike" / added_as, ignore=bytecode)
    listing = target / "spike" / listing
    line = f'    "{after}",\n'
    listing.write_text(listing.read_text().replace(line, f'{line}    "{Path(added_as).name}",\n'))
    return str(target)
