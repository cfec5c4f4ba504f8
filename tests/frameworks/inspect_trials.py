"""A script that runs scripted agents through Inspect, with its mock model.

It reads a JSON list of the arguments for `play`, and prints the list of outcomes.
"""

import json
import sys

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.tool import bash
from inspect_ai.util import registry_create


def play(command, suite=None, case=None, scorer_code=None, files=None):
    """Have a model run one shell command, on a suite or else on a task of the user's own."""
    if scorer_code:
        task = users_task(scorer_code, files)
        arguments = {}
    else:
        task = "spike/suite"
        arguments = {"suite": suite, "case": case}
    model = model_that_runs(command)
    (log,) = inspect_ai.eval(task, model, task_args=arguments, display="none", epochs=1, fail_on_error=False)
    (sample,) = log.samples
    scores = list((sample.scores or {}).values())
    return {
        "score": scores[0].model_dump() if scores else None,
        "error": sample.error.message if sample.error else None,
        "seen": " ".join(message.text for message in sample.messages),
    }


def model_that_runs(command):
    outputs = [
        ModelOutput.for_tool_call("mockllm/model", "bash", {"command": command}),
        ModelOutput.for_tool_call("mockllm/model", "submit", {"answer": "done"}),
    ]
    for output in outputs:
        output.usage = ModelUsage()  # or a tokeniser is downloaded
    return get_model("mockllm/model", custom_outputs=outputs)


def users_task(scorer_code, files):
    """Make a task with these files, and with the `scorer` that a piece of the manual's code defines."""
    variables = {"registry_create": registry_create}
    exec(scorer_code, variables)
    samples = [Sample("Fix it.", files=files)]
    return inspect_ai.Task(samples, solver=react(tools=[bash()]), scorer=variables["scorer"], sandbox="local")


if __name__ == "__main__":
    print(json.dumps([play(**arguments) for arguments in json.load(sys.stdin)]))
