import os
import signal
import sys
import zlib
from collections import defaultdict
from contextlib import closing

import pytest

pytest.register_assert_rewrite("support")

from forking import Forks  # noqa: E402
from installing import install_wheel  # noqa: E402
from support import FIXED, WAYS, Project, make_venv  # noqa: E402

# A shell's background job ignores Ctrl-C, and would pass that on to the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
MEMORY = "/dev/shm"


def pytest_configure(config):
    config.addinivalue_line("markers", "installed: starts the installed `spike` for each command, instead of a fork")
    # The tests write and sync many small files, which is faster in memory. A slow one runs Codex, which hides /dev.
    is_quick = config.option.markexpr == "not slow"
    memory = os.statvfs(MEMORY) if is_quick and os.access(MEMORY, os.W_OK) else None
    if memory and not memory.f_flag & os.ST_NOEXEC and memory.f_bavail * memory.f_frsize > 2**32:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as `exhaustive` all but one in N of the slow cases of a test that is `sampled(N)`.

    Whatever is `exhaustive` is `slow` too.
    """
    slow_cases = defaultdict(list)
    for item in items:
        if item.get_closest_marker("exhaustive"):
            item.add_marker("slow")
        if item.get_closest_marker("sampled") and item.get_closest_marker("slow"):
            slow_cases[item.function].append(item)
    for function, cases in slow_cases.items():
        (one_in,) = cases[0].get_closest_marker("sampled").args
        # Each test begins its sample elsewhere, so that no runner or way of confining is always left out.
        first = zlib.crc32(function.__name__.encode()) % min(one_in, len(cases))
        for number, case in enumerate(cases):
            if number % one_in != first:
                case.add_marker("exhaustive")


@pytest.fixture(scope="session")
def _forks():
    with closing(Forks()) as forks:
        yield forks


@pytest.fixture(autouse=True)
def _fork_spike(request, _forks):
    """Only on Linux: macOS's own libraries do not survive a fork."""
    is_installed = request.node.get_closest_marker("installed") or os.environ.get("SPIKE_TESTS_INSTALLED")
    is_installed = is_installed or request.path.parent.name == "evals"  # whose time goes into their trials
    Project.forks = None if is_installed or sys.platform != "linux" else _forks
    yield
    Project.forks = None


@pytest.fixture(scope="session")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    # Collecting garbage is a fifth of a short run of pytest.
    (make_venv(folder) / "quick.pth").write_text(
        "import atexit, gc; gc.set_threshold(100_000); atexit.register(gc.freeze)\n"
    )
    return folder


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """A venv outside the checkout, with spike installed from its wheel."""
    return install_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def project(tmp_path, venv):
    """The example, with no spike yet."""
    return Project(tmp_path, venv).with_example()


@pytest.fixture(params=WAYS)
def way(request, project):
    """Each way of confining in turn, as the only one that works for `project`."""
    project.confine_with(request.param)
    return request.param


@pytest.fixture(scope="session")
def _opened(tmp_path_factory, venv):
    project = Project(tmp_path_factory.mktemp("opened"), venv).with_example()
    project.start()
    return project


@pytest.fixture
def opened(_opened, tmp_path):
    """The example, with a spike open on default options."""
    return _opened.copy_to(tmp_path)


@pytest.fixture(scope="session")
def _shipped(_opened, tmp_path_factory):
    project = _opened.copy_to(tmp_path_factory.mktemp("shipped"))
    project.verify()
    project.edit(FIXED)
    project.ships()
    return project


@pytest.fixture
def shipped(_shipped, tmp_path):
    """The example after a red step, a green step and a verdict. `bundle` is its evidence."""
    project = _shipped.copy_to(tmp_path)
    project.bundle = project.root / "evidence" / project.started["id"]
    return project
