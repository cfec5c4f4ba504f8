import signal

import pytest

pytest.register_assert_rewrite("support")

from support import FIXED, Project, make_venv  # noqa: E402

# A shell's background job ignores Ctrl-C, and would pass that on to the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    make_venv(folder)
    return folder


@pytest.fixture
def project(tmp_path, venv):
    """The example, with no spike yet."""
    return Project(tmp_path, venv).with_example()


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
