"""A real Gitea on loopback with SQLite. Tests reach it through a `Server`, which can lose or spoil its replies."""

import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from support import need_program, wait_until
from tracker_server import Server
from tracker_standins import ME, STRANGER

_CONFIG = """[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
SQLITE_JOURNAL_MODE=WAL
[security]
INSTALL_LOCK=true
[cron.update_checker]
ENABLED=false
[log]
LEVEL=Warn
"""


class Gitea:
    def __init__(self, client, tokens):
        self.client, self.tokens = client, tokens

    def call(self, method, path, body=None, user=ME):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        return self.client.request(method, f"/api/v1{path}", json=body, headers=headers).raise_for_status()

    def forward(self, request):
        headers = {name: value for name, value in request.headers.items() if name in ("authorization", "accept")}
        reply = self.client.request(request.method, request.target, json=request.body, headers=headers)
        return reply.status_code, reply.content, {k: v for k, v in reply.headers.items() if k in ("link", "location")}


@contextmanager
def running_gitea():
    program = need_program("gitea")
    # Gitea refuses root, and another user may reach neither pytest's folders nor this checkout.
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp") as folder:
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            port = reserved.getsockname()[1]
        Path(folder, "app.ini").write_text(_CONFIG.format(port=port))
        variables = {"USER": user.pw_name, "HOME": folder, "GITEA_WORK_DIR": folder, "PATH": os.environ["PATH"]}
        options = {"cwd": folder, "env": variables, "stdin": subprocess.DEVNULL}
        if os.getuid() == 0:
            program = shutil.copy(program, folder)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (folder, program, f"{folder}/app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)
        gitea = [program, "-c", f"{folder}/app.ini"]

        def run(command):
            done = subprocess.run([*gitea, *command.split()], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        def token(name, scopes):
            label = os.urandom(4).hex()
            return run(f"admin user generate-access-token -u {name} -t {label} --scopes {scopes} --raw").split()[-1]

        run("migrate")
        for name in (ME, STRANGER):
            details = f"--password {os.urandom(8).hex()} --email {name}@example.com --must-change-password=false"
            run(f"admin user create --username {name} {details}")
        tokens = {name: token(name, "all") for name in (ME, STRANGER)}
        tokens |= {"least": token(ME, "write:issue,read:user"), "read-only": token(ME, "read:issue,read:user")}
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
        with client, subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **options) as server:

            def is_up():
                assert server.poll() is None, "Gitea exited"
                with suppress(httpx.TransportError):
                    return client.get("/api/v1/version").is_success

            try:
                wait_until(is_up, 120)
                yield Gitea(client, tokens)
            finally:
                server.kill()


class GiteaSite:
    """A new repository with one issue."""

    name, variable, limit = "gitea", "GITEA_TOKEN", 65_535

    def __init__(self, gitea, organisation=None):
        self.gitea, self.token, self.read_only_token = gitea, gitea.tokens["least"], gitea.tokens["read-only"]
        owner = f"/orgs/{organisation}" if organisation else "/user"
        name = gitea.call("POST", f"{owner}/repos", {"name": f"shop-{os.urandom(4).hex()}"}).json()["full_name"]
        self.repository, self.issue = f"/repos/{name}", f"/repos/{name}/issues/1"
        gitea.call("POST", f"{self.repository}/issues", {"title": "Blank prices crash"})
        self.server = Server(gitea.forward)
        self.url = f"{self.server.origin}/{name}/issues/1"
        self.missing_url = self.url + "99"

    def variables(self, token=None):
        return {self.variable: token or self.token}

    @property
    def closed(self):
        return self.gitea.call("GET", self.issue).json()["state"] != "open"

    def comments(self):
        return [(c["user"]["login"], c["body"]) for c in self.gitea.call("GET", f"{self.issue}/comments").json()]

    def live_text(self):
        """By Gitea's own renderer, less the anchor that it spells from a heading's words."""
        request = {"Text": self.comments()[-1][1], "Mode": "comment", "Context": self.repository[len("/repos") :]}
        return re.sub(r'(?s)<code[^>]*>.*?</code>| id="[^"]*"', "", self.gitea.call("POST", "/markdown", request).text)

    def add_comment(self, author, text):
        self.gitea.call("POST", f"{self.issue}/comments", {"body": text}, user=author)

    def labels(self):
        return sorted(label["name"] for label in self.gitea.call("GET", f"{self.issue}/labels").json())

    def defined_labels(self):
        return [label["name"] for label in self.gitea.call("GET", f"{self.repository}/labels").json()]

    def add_label(self, name):
        self.gitea.call("POST", f"{self.repository}/labels", {"name": name, "color": "#888888"})
        self.gitea.call("POST", f"{self.issue}/labels", {"labels": [name]})
