"""Reading the `test` script of a package.json, so that a clean room runs the tests with the project's own options.

A *clean room* is a fresh copy of the project, in which spike runs the tests for a verdict.
"""

import re
import shlex
from dataclasses import field
from itertools import groupby

from spike.languages.javascript.options import COMMAND_LINES, COVERAGE, CommandLine, OptionNames, is_one_of
from spike.model.frozen import frozen

_VARIABLE_SETTERS = ("cross-env", "env")
_ASSIGNMENT = r"\w+="  # TZ=UTC
_VARIABLE = r"\$\{?\w+\}?"  # $HOME, ${HOME}
_EXPANSION = r"\$(?:[\w{(]|$)|`"  # $N, ${N:-2}, $(nproc), `nproc`
_OPERATOR = r"[();<>|&]+"
_NUMBERED_REDIRECTION = r"\s\d>"  # in 2>&1, the 2 is no argument

Option = list[str]  # its name, then any values that are words of their own


@frozen
class Arguments:
    """The words that follow a program."""

    options: list[Option] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)


@frozen
class Script:
    """The command of a script that calls the runner. It is empty if none does."""

    command_line: CommandLine
    variables: dict[str, str] = field(default_factory=dict)
    program: str = ""
    node_options: list[Option] = field(default_factory=list)  # as in `node --expose-gc node_modules/.bin/jest`
    options: list[Option] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    def kept(self, narrowing: bool) -> list[str]:
        """List the runner's options that spike passes on. Those that choose tests are kept only if `narrowing`."""
        dropped = self.command_line.replaced
        if not narrowing:
            dropped += self.command_line.narrowing
        return _words_without(self.options, dropped)

    def coverage_options(self) -> list[str]:
        """List the runner's options that measure coverage or set a threshold for it, which `kept` leaves out."""
        return _words_without([option for option in self.options if is_one_of(COVERAGE, option[0])], dropped=())

    def kept_for_node(self) -> list[str]:
        """List Node's own options that spike passes on."""
        return _words_without(self.node_options, COMMAND_LINES["node"].replaced)

    def values(self, names: OptionNames) -> list[str]:
        """List the values that the options of these names are given."""
        values = []
        for name, *words in self.node_options + self.options:
            if is_one_of(names, name):
                _, equals, attached = name.partition("=")
                if equals:
                    values.append(attached)
                values += words
        return values


def read_script(script: str, runner: str) -> Script:
    """Find the first command of a script that calls this runner, and take it apart."""
    command_line = COMMAND_LINES[runner]
    for command in _commands(script):
        words = [word for word in command if word not in _VARIABLE_SETTERS]
        if command_line.required_word and command_line.required_word not in words:
            continue
        position = _position_of(command_line.programs, words)
        if position is None:
            continue
        before = words[:position]
        arguments = _parse(words[position + 1 :], command_line)
        return Script(
            command_line,
            variables=_variables(before),
            program=_program_name(words[position]),
            node_options=_node_options(before),
            options=arguments.options,
            operands=arguments.operands,
        )
    return Script(command_line)


def _commands(script: str) -> list[list[str]]:
    """Split a script into the words between the shell's operators. One with an unclosed quote has no commands."""
    lexer = shlex.shlex(re.sub(_NUMBERED_REDIRECTION, " >", script), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return [list(words) for is_operator, words in groupby(lexer, _is_operator) if not is_operator]
    except ValueError:
        return []


def _is_operator(word: str) -> bool:
    return re.fullmatch(_OPERATOR, word) is not None


def _program_name(word: str) -> str:
    return word.rpartition("/")[2]


def _position_of(programs: tuple[str, ...], words: list[str]) -> int | None:
    """Find the first word that is one of these programs, or a path to it."""
    for position, word in enumerate(words):
        if _program_name(word) in programs:
            return position
    return None


def _variables(words: list[str]) -> dict[str, str]:
    """Read the assignments before the program, leaving out what they take from other variables."""
    variables = {}
    for word in words:
        if re.match(_ASSIGNMENT, word):
            name, _, value = word.partition("=")
            variables[name] = re.sub(_VARIABLE, "", value).strip()
    return variables


def _node_options(words: list[str]) -> list[Option]:
    """Read the options of a `node` that stands before the runner's program."""
    position = _position_of(("node",), words)
    if position is None:
        return []
    return _parse(words[position + 1 :], COMMAND_LINES["node"]).options


def _parse(words: list[str], command_line: CommandLine) -> Arguments:
    """Sort a program's arguments into options, each with its values, and operands."""
    options: list[Option] = []
    operands: list[str] = []
    awaits_value = False
    for position, word in enumerate(words):
        if word == "--":
            operands += words[position + 1 :]
            break
        if word.startswith("-"):
            options.append([word])
            is_complete = "=" in word or word.startswith("--no-") or is_one_of(command_line.switches, word)
            awaits_value = not is_complete
        elif options and (awaits_value or word in ("true", "false") or is_one_of(command_line.lists, options[-1][0])):
            options[-1].append(word)
            awaits_value = False
        else:
            operands.append(word)
    return Arguments(options, operands)


def _words_without(options: list[Option], dropped: OptionNames) -> list[str]:
    """List the options' words, except for those dropped, and those whose value only a shell could work out."""
    words = []
    for option in options:
        if not is_one_of(dropped, option[0]) and not re.search(_EXPANSION, " ".join(option)):
            words += option
    return words
