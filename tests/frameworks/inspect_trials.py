"""A script that runs scripted agents through Inspect, with its mock model.

It reads a JSON list of the arguments for `play`, and prints the list of outcomes.
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.tool import bash
from inspect_ai.util import SandboxEnvironment, registry_create, sandboxenv, subprocess


@sandboxenv(name="container")
class Container(SandboxEnvironment):
    """A stand-in for Inspect's `docker`, made with bubblewrap. Like its default image, it works in `/`."""

    image = None  # a folder with its own files
    lent = ()  # what it shows of this machine

    @classmethod
    async def sample_init(cls, task_name, config, metadata):
        container = cls()
        container.folder = Path(tempfile.mkdtemp(), "root")
        shutil.copytree(cls.image, container.folder, symlinks=True)
        (container.folder / "tmp").mkdir(exist_ok=True)
        return {"default": container}

    @classmethod
    async def sample_cleanup(cls, task_name, config, environments, interrupted):
        for environment in environments.values():
            shutil.rmtree(environment.as_type(cls).folder.parent)

    async def exec(self, cmd, input=None, cwd=None, env=None, user=None, timeout=None, **_):
        options = ["--unshare-all", "--bind", str(self.folder), "/", "--dev", "/dev", "--proc", "/proc"]
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", *self.lent):
            options += ["--ro-bind-try", path, path]
        variables = ["env", "-i", f"PATH={self.lent[0]}/bin:{os.defpath}", "HOME=/tmp"]
        command = ["bwrap", *options, "--chdir", os.path.join("/", cwd or ""), *variables, *cmd]
        return await subprocess(command, input=input, timeout=timeout)

    async def write_file(self, file, contents, **_):
        assert (await self.exec(["sh", "-c", f"cat >{shlex.quote(file)}"], input=contents)).success

    async def read_file(self, file, text=True, **_):
        return (self.folder / file.lstrip("/")).read_bytes()


def play(command, scorer_code=None, files=None, sandbox=None, container=None, then="submit", **arguments):
    """Have a model run one shell command, on a suite or else on a task of the user's own.

    With no command it fails at once, and `then` may be "crash". `arguments` are those of the task `spike/suite`.
    """
    task = users_task(scorer_code, files) if scorer_code else "spike/suite"
    if container:
        sandbox = "container"
        Container.image, *Container.lent = container
    model = model_that_runs(command, then)
    options = {"fail_on_error": False} if scorer_code else {}
    (log,) = inspect_ai.eval(task, model, task_args=arguments, sandbox=sandbox, display="none", epochs=1, **options)
    (sample,) = log.samples
    scores = list((sample.scores or {}).values())
    return {
        "score": scores[0].model_dump() if scores else None,
        "error": sample.error.message if sample.error else None,
        "limit": sample.limit and [sample.limit.type, sample.limit.limit],
        "seen": " ".join(message.text for message in sample.messages),
        "status": log.status,
    }


def model_that_runs(command, then):
    def outputs():
        if command is None:
            raise ConnectionError("429 Too Many Requests")
        yield with_usage(ModelOutput.for_tool_call("mockllm/model", "bash", {"command": command}))
        if then == "crash":
            raise RuntimeError("The agent crashed.")
        yield with_usage(ModelOutput.for_tool_call("mockllm/model", "submit", {"answer": "done"}))

    return get_model("mockllm/model", custom_outputs=outputs(), memoize=False)


def with_usage(output):
    output.usage = ModelUsage()  # or a tokeniser is downloaded
    return output


def users_task(scorer_code, files):
    """Make a task with these files, and with the `scorer` that a piece of the manual's code defines."""
    variables = {"registry_create": registry_create}
    exec(scorer_code, variables)
    samples = [Sample("Fix it.", files=files)]
    return inspect_ai.Task(samples, solver=react(tools=[bash()]), scorer=variables["scorer"], sandbox="local")


if __name__ == "__main__":
    print(json.dumps([play(**arguments) for arguments in json.load(sys.stdin)]))
