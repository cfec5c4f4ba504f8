"""`go test`. Each test binary runs under a probe, which also keeps Go from answering out of its result cache."""

import os
import posixpath
import re
import shlex
from pathlib import Path

from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import canary_name, escaped, read_events, write_orders
from spike.languages.runners.run_setup import (
    MUST_FAIL,
    room_file,
    room_files,
    shim_on_path,
    text_of,
    with_command,
    wrapper_script,
)
from spike.model.runs import Results
from spike.model.task import Layout
from spike.model.text import plain


class Go(Runner):
    name = "go"
    ecosystem = "go"
    suffixes = ("_test.go",)
    layout = Layout(tests=["*_test.go"])
    steering = ("GOFLAGS", "GOWORK", "GOEXPERIMENT", "GODEBUG", "GOTOOLCHAIN", "CGO_ENABLED")
    project_files = ("go.mod",)
    compiles = crash_hides_later_tests = True
    canaries = ("fatal",)

    def claims(self, root: Path, test_file: str) -> bool:
        return test_file.endswith(".go")

    def launch(self, job: Job) -> Launch:
        if job.mode == "suite":
            skipped = ["-skip", _pattern(_pinned_levels(job))] if job.task.suite_leaves_out_pinned else []
            suspects = sorted({test.split("::")[1] for test in job.tests.only if "::" in test})
            arguments = [*skipped, *(["-run", _pattern([suspects])] if suspects else []), "./..."]
        else:
            files = job.tests.files or job.task.test_files
            levels = (
                [[name for file in files for name in _functions(job, file)]] if job.tests.files else _pinned_levels(job)
            )
            if job.mode == "canary":
                levels[0].append(_add_canary(job))
            folders = dict.fromkeys(posixpath.dirname(job.relative(file)) for file in files)
            arguments = ["-run", _pattern(levels), *(f"./{folder}" for folder in folders)]
        return self.observe(job, with_command(job, ["go", "test"], ["-count=1", "-failfast=false", *arguments]))

    def observe(self, job: Job, argv: list[str]) -> Launch:
        # A test that does not compile yet would keep its whole package out of the baseline.
        for file in room_files(job, job.unbuildable):
            file.unlink(missing_ok=True)
        flag = shlex.quote(f"""'-exec="{wrapper_script(job, "spike_go")}"'""")
        preamble = f'case " $* " in *" test "*) export GOFLAGS="$("$real" env GOFLAGS) "{flag} ;; esac'
        variables = shim_on_path(job, "go", preamble) | write_orders(job)
        by_path = os.path.basename(argv[0]) == "go" and os.path.realpath(argv[0]) == os.path.realpath(job.program)
        return Launch(["go", *argv[1:]] if by_path else argv, variables)

    def read(self, job: Job, output: bytes) -> Results:
        results, text = read_events(job, self.canaries), plain(output.decode(errors="replace"))
        module = re.search(r'^module\s+"?([^\s"]+)', text_of(job.cwd / "go.mod"), re.MULTILINE)
        error = re.search(r"^\S+\.go:\d+:\d+: .*", text, re.MULTILINE)
        packages = {
            file: posixpath.join(module[1] if module else "", posixpath.dirname(job.relative(file))).rstrip("/")
            for file in job.task.test_files
        }
        for package in re.findall(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", text, re.MULTILINE):
            results.started = True
            files = [file for file, own in packages.items() if own == package]
            files = files or ([*packages] if job.mode in ("pinned", "canary") else [package])
            results.load_errors |= dict.fromkeys(files, error[0] if error else "it did not build")
        return results


def _functions(job: Job, file: str) -> list[str]:
    return re.findall(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", text_of(job.root / file), re.MULTILINE)


def _pinned_levels(job: Job) -> list[list[str]]:
    """Names for each level of `-run`. For a subtest typed without its function, all the file's functions run."""
    chosen = []
    for each in job.task.singly():
        functions, parts = _functions(job, each.test_file), re.split("::|/", each.test_name.replace(" ", "_"))
        chosen.append([[part] for part in parts] if parts[0] in functions else [functions])
    return chosen[0] if len(chosen) == 1 else [list(dict.fromkeys(name for levels in chosen for name in levels[0]))]


def _pattern(levels: list[list[str]]) -> str:
    return "/".join(f"^({'|'.join(map(escaped, names))})$" for names in levels)


def _add_canary(job: Job) -> str:
    """In a file that sorts last, so that it runs after the pinned test, in the same process."""
    name = canary_name("fatal")
    source = re.sub(r"/\*.*?\*/|//[^\n]*", "", text_of(job.root / job.task.test_file), flags=re.DOTALL)
    package = re.search(r"\bpackage\s+(\w+)", source)
    file = room_file(job, posixpath.join(posixpath.dirname(job.task.test_file), f"{name}_test.go"))
    if package and file:
        test = f'func Test_{name}(t *testing.T) {{ t.Fatal("{MUST_FAIL}") }}'
        file.write_bytes(f'package {package[1]}\n\nimport "testing"\n\n{test}\n'.encode())
    return f"Test_{name}"


RUNNER = Go()
