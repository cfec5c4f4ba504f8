"""`spike replay --setup` on JavaScript evidence, with the real npm and a registry on loopback."""

import io
import json
import shutil
import tarfile

import pytest
from languages.examples import NODE
from publish.tracker_server import Server
from support import need_sandbox

from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.languages.javascript.npm import install_locked
from spike.model.changes import Entry
from spike.model.errors import CannotRun
from spike.room.workbench import Workbench


def registry_of(manifest, code):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in (("package.json", json.dumps(manifest)), ("index.js", code)):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))

    def serve(request):
        release = manifest | {"dist": {"tarball": f"{server.origin}/zero/-/zero-1.0.0.tgz"}}
        listed = {"name": "zero", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        return 200, packed.getvalue() if request.path.endswith(".tgz") else listed

    return (server := Server(serve))


def mirrored(reply, old, new):
    status, data = reply
    return status, data if isinstance(data, bytes) else json.dumps(data).replace(old, new).encode()


@pytest.mark.slow
def test_the_locked_packages_come_from_this_machines_registry_and_run_no_script(tmp_path):
    ran = tmp_path / "script-ran"
    package = {"name": "zero", "version": "1.0.0", "scripts": {"postinstall": f"touch {ran}"}}
    theirs = registry_of(package, "module.exports = 0;")
    ours = Server(lambda request: mirrored(theirs.handle(request), theirs.origin, ours.origin))
    try:
        project = NODE.project(tmp_path)
        project.write(".npmrc", f"registry={theirs.origin}\n")
        project.run("npm", "install", "--save-dev", "--ignore-scripts", "--no-audit", "zero", code=0)
        NODE.start(project, "--no-suite")
        project.edit(NODE.when_blank('return require("zero");'), NODE.source)
        bundle = project.ships("--out", tmp_path / "bundle")["evidence"]
        for path in (project.root / "node_modules", project.home / ".npm"):
            shutil.rmtree(path)
        theirs.requests.clear()
        project.write("../home/.npmrc", f"registry={ours.origin}\n")
        assert "--setup" in project.spike("replay", bundle, cwd="../home", code=69).stderr
        assert project.json("replay", bundle, "--setup", cwd="../home")["verdict"] == "ship"
        assert ours.sent(".tgz") and not theirs.requests and not ran.exists()
        need_sandbox()
        assert project.json("replay", bundle, "--setup", "--sandbox", cwd="../home")["verdict"] == "ship"
    finally:
        theirs.close()
        ours.close()


@pytest.mark.parametrize(
    ("needs", "entry", "why"),
    [
        ("1", {"version": "1.0.0", "resolved": "file:../zero.tgz"}, "neither in a registry"),
        ("1", {"version": "file:../zero"}, "neither in a registry"),
        ("1", {"link": True, "resolved": "../zero"}, "neither in a registry"),
        ("git+file:///zero", {"version": "1.0.0"}, "by its address"),
        ("1", 7, "not a lock file"),
    ],
)
def test_a_package_from_elsewhere_is_refused_before_npm_starts(tmp_path, needs, entry, why):
    store = ObjectStore(tmp_path / "store")
    store.create()
    files = {
        "package.json": {"dependencies": {"zero": needs}},
        "package-lock.json": {"packages": {"node_modules/zero": entry}},
    }
    entries = {name: Entry("100644", store.write_blob(json.dumps(data).encode())) for name, data in files.items()}
    with pytest.raises(CannotRun, match=why):
        install_locked(
            Workbench(store, None), tmp_path / "setup", store.edited(EMPTY_TREE, entries), "package-lock.json"
        )
