"""There is no Docker, so bubblewrap plays each Dockerfile: its COPY lines, and the RUN lines that download nothing."""

import copy
import os
import shutil
import sys
from pathlib import Path

from installing import OFFLINE, PACKAGES, lend_dependencies


class Container:
    """A stand-in for a container, whose /app, /tests and so on lie in `folder`. It sees no other file of the task."""

    def __init__(self, user, venv, folder):
        self.user = user
        self.folder = folder
        self.cwd = "/"
        self.system_folders = ["/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, PACKAGES, str(venv)]
        self.path = f"{venv}/bin:{os.defpath}"
        for name in ("app", "tests", "setup", "solution", "opt", "logs/verifier", "var/tmp"):
            (folder / name).mkdir(parents=True, exist_ok=True)

    def run(self, command, code=0):
        options = ["--unshare-all", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--chdir", self.cwd]
        options += ["--unshare-user", "--disable-userns"]  # as Docker does
        for path in self.folder.iterdir():
            options += ["--bind", path, f"/{path.name}"]
        for path in self.system_folders:
            options += ["--ro-bind-try", path, path]
        variables = ["env", "-i", f"PATH={self.path}", "HOME=/tmp"]
        return self.user.run("bwrap", *options, *variables, "sh", "-c", command, code=code)

    def build(self, context):
        """Play the Dockerfile in the folder `context`."""
        for line in (context / "Dockerfile").read_text().splitlines():
            instruction, _, rest = line.partition(" ")
            if instruction == "COPY":
                *sources, target = rest.split()
                for source in sources:
                    self._copy_in(context / source, target)
            elif instruction == "WORKDIR":
                self.cwd = rest
            elif instruction == "RUN" and "/opt/spike" in rest:
                self._install_spike()
            elif instruction == "RUN" and " install " not in rest:
                self.run(rest)
        return self

    def _copy_in(self, source, target):
        inside = self.folder / target.strip("/")
        if source.is_dir():
            shutil.copytree(source, inside, dirs_exist_ok=True)
        else:
            shutil.copy(source, inside)

    def _install_spike(self):
        self.user.run(sys.executable, "-m", "venv", "--without-pip", self.folder / "opt/spike", code=0)
        pip = [sys.executable, "-m", "pip", "--python", self.folder / "opt/spike/bin/python", "install", "-q"]
        offline = [f"{name}={value}" for name, value in OFFLINE.items()]
        self.user.run("env", *offline, *pip, self.folder / "tests/spike-toolkit", code=0)
        lend_dependencies(self.folder / "opt")

    def fresh_copy(self, number):
        """Make another container as this one is now."""
        twin = copy.copy(self)
        twin.folder = Path(f"{self.folder}{number}")
        shutil.copytree(self.folder, twin.folder, symlinks=True)
        return twin
