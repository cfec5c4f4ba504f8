"""`make docs`: write the files that come from the code. A test fails when they are stale."""

import json
import os
import sys

import typer
from generate.options import option_records
from generate.schemas import schemas
from support import REPO

from spike.cli.app import app

INTRODUCTION = [
    "# Commands",
    "",
    "Generated from the code by `make docs`. `spike COMMAND --help` shows the same.",
    "Every command but `hook` also takes [`--json`](reference.md#json).",
    "",
]
LIKE_START = ("run", "review")  # their sections list only what differs from `start`


def generated():
    """Give the content of each generated file, by its path."""
    files = option_records()
    for name, schema in schemas().items():
        files[f"docs/schemas/{name}.schema.json"] = json.dumps(schema, indent=1) + "\n"
    files["docs/commands.md"] = command_reference()
    return files


def command_reference():
    """Describe every command in Markdown, and each option where it first appears."""
    commands = commands_by_name()
    of_start = {option.name for option in options_of(commands["start"])}
    lines, described = list(INTRODUCTION), set()
    for name, command in commands.items():
        lines += [heading(name, command), "", command.help.strip(), ""]
        options = options_of(command)
        items = [item for item in map(list_item, options) if item not in described]
        repeated = [option for option in options if list_item(option) in described]
        described.update(items)
        if name in LIKE_START:
            lines += [sentence_on_shared_options(of_start - {option.name for option in options}), ""]
            repeated = [option for option in repeated if option.name not in of_start]
        if repeated:
            items.append(f"- As above: {', '.join(f'`{option.opts[0]}`' for option in repeated)}.")
        if items:
            lines += [*items, ""]
    return "\n".join(lines)


def commands_by_name():
    """Collect the commands, and after them those of each group."""
    commands = {}
    pending = list(typer.main.get_command(app).commands.items())
    while pending:
        name, command = pending.pop(0)
        if hasattr(command, "commands"):
            pending += [(f"{name} {inner_name}", inner) for inner_name, inner in command.commands.items()]
        else:
            commands[name] = command
    return commands


def options_of(command):
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    return [option for option in options if option.opts != ["--json"]]


def heading(name, command):
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    words = [name, *(argument.metavar or argument.name.upper() for argument in arguments)]
    return f"## `spike {' '.join(words)}`"


def sentence_on_shared_options(lacking):
    if not lacking:
        return "It takes the options of `start`, and:"
    flags = ", ".join(f"`--{name.replace('_', '-')}`" for name in sorted(lacking))
    return f"It takes the options of `start` but {flags}, and:"


def list_item(option):
    flags = ", ".join(option.opts + option.secondary_opts)
    usage = f"{flags} {option.metavar}" if option.metavar else flags
    return f"- `{usage}`: {option.help}"


def write(files):
    """Write the files that are stale, and tell whether there were any."""
    stale = [
        name for name, content in files.items() if not (REPO / name).exists() or (REPO / name).read_text() != content
    ]
    for name in stale:
        (REPO / name).parent.mkdir(exist_ok=True)
        (REPO / name).write_text(files[name])
    return bool(stale)


if __name__ == "__main__":
    if write(option_records()):
        # The schema of pin.json comes from one of these records, and this process has imported the old one.
        os.execv(sys.executable, sys.orig_argv)
    write(generated())
