"""The files that a shell line would write or remove, as far as its words show.

In doubt it finds nothing. The verdict is the real guard, and this only warns the agent early.
"""

import os
import re

from spike.hooks.agents.base import Edit
from spike.hooks.agents.codex import edits_in_patch
from spike.hooks.shell_syntax import ShellCommand, commands_in, unquoted

# Words that may stand before the program that a command really runs.
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{")
_WRAPPERS = ("sudo", "env", "command", "exec", "time", "timeout", "nohup", "nice", "xargs")
_PROJECT_RUNNERS = ("uv", "uvx", "poetry", "run")
_PREFIXES = _KEYWORDS + _WRAPPERS + _PROJECT_RUNNERS

_SHELLS = ("sh", "bash", "zsh", "dash")
_UNKNOWN = ""  # a folder or a path that cannot be told from the words

# A call that writes or removes a file, in a script given to an interpreter. One of the groups holds the file's name.
_SCRIPTED_WRITE = r"""(?x)
      \b open \( \s* ['"]([^'"]+)['"] \s* , \s* (?:mode=)? ['"][wax]            # open("a.py", "w"
    | \b Path \( \s* ['"]([^'"]+)['"] \s* \) \. (?:write_|unlink)               # Path("a.py").write_text
    | \b (?:os\.remove|os\.unlink|writeFileSync) \( \s* ['"]([^'"]+)['"]        # os.remove("a.py"
"""


class ShellEffects:
    """What one shell line would do, if it started in `folder`. The path of every edit is absolute."""

    def __init__(self, line: str, folder: str) -> None:
        self.edits: list[Edit] = []
        self.removes_hooks = False
        self._read_line(line.replace("\0", ""), folder)  # a shell drops NUL bytes too

    def _read_line(self, line: str, start: str) -> None:
        folders = [start]  # the current folder of the shell, and of each subshell that is open
        for command in commands_in(line):
            if command.depth >= len(folders):
                folders.append(folders[-1])
            del folders[command.depth + 1 :]
            folder = folders[-1]

            self._note_edits([unquoted(word) for word in command.outputs], folder)
            words = _without_prefixes(_expanded(command.words, folder))
            if not words:
                continue
            if words[0] in ("cd", "pushd", "popd"):
                operands = _operands(words[1:])
                folders[-1] = _absolute(operands[0], folder) if operands else _UNKNOWN
            else:
                self._read_program(words, command, folder)

    def _read_program(self, words: list[str], command: ShellCommand, folder: str) -> None:
        """Note the effects of `words`, which are a program and its arguments within `command`."""
        program = os.path.basename(words[0])
        arguments = words[1:]
        operands = _operands(arguments)
        if program.startswith("python") and "-m" in arguments[:-1]:
            self._read_program(arguments[arguments.index("-m") + 1 :], command, folder)
        elif program == "spike":
            self._read_spike(arguments, command, folder)
        elif program in _SHELLS:
            is_inline = operands and _has_short_flag(arguments, "c")
            self._read_line(operands[0] if is_inline else command.input, folder)
        elif program == "git":
            self._read_git(arguments, command, folder)
        elif program in ("rm", "unlink", "shred"):
            self._note_edits(operands, folder, removes=True)
        elif program in ("cp", "mv", "ln", "install"):
            self._read_copy(program, arguments, folder)
        elif program == "apply_patch":
            self._read_patch("\n".join([*operands, command.input]), folder)
        else:
            self._note_edits(_files_written_by(program, arguments, command.input), folder)

    def _read_spike(self, arguments: list[str], command: ShellCommand, folder: str) -> None:
        """Note `spike hooks remove`, and the effects of the command that `spike verify` is given."""
        operands = _operands(arguments)
        if operands[:2] == ["hooks", "remove"] and {"-h", "--help"}.isdisjoint(arguments):
            self.removes_hooks = True
        if operands[:1] != ["verify"]:
            return
        verified = operands[1:]
        if len(verified) == 1:
            self._read_line(verified[0], folder)
        elif words := _without_prefixes(verified):
            self._read_program(words, command, folder)

    def _read_git(self, arguments: list[str], command: ShellCommand, folder: str) -> None:
        """Note the effects of `git rm` and `git mv`, which are those of `rm` and `mv`."""
        while len(arguments) > 1 and arguments[0] in ("-C", "-c"):
            if arguments[0] == "-C":
                folder = _absolute(arguments[1], folder)
            arguments = arguments[2:]
        touches_files = {"--cached", "--dry-run", "-n"}.isdisjoint(arguments)
        if arguments and arguments[0] in ("rm", "mv") and touches_files:
            self._read_program(arguments, command, folder)

    def _read_copy(self, program: str, arguments: list[str], folder: str) -> None:
        """Note the effects of a program that takes sources and a target, as `cp` does."""
        operands = _operands(arguments)
        if "-t" in arguments and operands:
            target, *sources = operands
        elif len(operands) > 1 and not _has_long_flag(arguments, "--target"):
            *sources, target = operands
        else:
            return
        if os.path.isdir(_absolute(target, folder)):
            names = [os.path.basename(source.rstrip("/")) for source in sources]
            self._note_edits([os.path.join(target, name) for name in names], folder)
        else:
            self._note_edits([target], folder)
        if program == "mv":
            self._note_edits(sources, folder, removes=True)

    def _read_patch(self, patch: str, folder: str) -> None:
        for edit in edits_in_patch(patch):
            edit.path = _absolute(edit.path, folder)
            if edit.path != _UNKNOWN:
                self.edits.append(edit)

    def _note_edits(self, names: list[str], folder: str, removes: bool = False) -> None:
        for name in names:
            path = _absolute(name, folder)
            if path != _UNKNOWN:
                self.edits.append(Edit(path, removes=removes))


def _files_written_by(program: str, arguments: list[str], stdin: str) -> list[str]:
    if program in ("tee", "truncate"):
        return _operands(arguments, options_with_value=("-s", "-r"))
    if program in ("sed", "perl"):
        return _files_edited_in_place(arguments)
    if program == "dd":
        return [word.removeprefix("of=") for word in arguments if word.startswith("of=")]
    if program.startswith(("python", "node")):
        return _files_written_by_script("\n".join([*arguments, stdin]))
    return []


def _files_edited_in_place(arguments: list[str]) -> list[str]:
    """List the files of `sed -i` or `perl -i`."""
    if not (_has_short_flag(arguments, "i") or _has_long_flag(arguments, "--in-place")):
        return []
    script_options = ("-e", "-f")
    operands = [operand for operand in _operands(arguments, options_with_value=script_options) if operand]
    if any(option in arguments for option in script_options):
        return operands
    return operands[1:]  # the first is the script


def _files_written_by_script(script: str) -> list[str]:
    # A script that holds other code in a long string may only be writing about a file.
    if "(" not in script or "'''" in script or '"""' in script:
        return []
    return ["".join(groups) for groups in re.findall(_SCRIPTED_WRITE, script)]


def _without_prefixes(words: list[str]) -> list[str]:
    """Drop what stands before the program, as `if A=1 timeout -k 5 60` does before `rm`."""
    for index, word in enumerate(words):
        is_assignment = "=" in word and word.partition("=")[0].isidentifier()
        is_argument_of_prefix = index > 0 and (not word or word[0] in "-0123456789")
        if not (word in _PREFIXES or is_assignment or is_argument_of_prefix):
            return words[index:]
    return []


def _operands(arguments: list[str], options_with_value: tuple[str, ...] = ()) -> list[str]:
    """List the arguments that are neither an option, nor the word after one of `options_with_value`."""
    operands: list[str] = []
    previous = ""
    for index, word in enumerate(arguments):
        if word == "--":
            return operands + arguments[index + 1 :]
        if not word.startswith("-") and previous not in options_with_value:
            operands.append(word)
        previous = word
    return operands


def _has_short_flag(arguments: list[str], letter: str) -> bool:
    """Tell whether a flag is given, alone or among others. `-i`, `-pi` and `-i.bak` all give `i`."""
    for word in arguments:
        # In perl, -Mstrict and -Ilib do not hold an -i.
        is_short_flags = word.startswith("-") and not word.startswith(("--", "-M", "-I"))
        if is_short_flags and letter in word.partition(".")[0]:
            return True
    return False


def _has_long_flag(arguments: list[str], flag: str) -> bool:
    return any(word.startswith(flag) for word in arguments)


def _expanded(words: list[str], folder: str) -> list[str]:
    """Take the quotes off each word, and put the files that a glob matches in its place."""
    expanded = []
    for word in words:
        matches = []
        if folder != _UNKNOWN and _is_glob(word):
            from glob import glob

            matches = sorted(glob(unquoted(word), root_dir=folder))
        expanded += matches or [unquoted(word)]
    return expanded


def _is_glob(word: str) -> bool:
    if word == "[" or "'" in word or '"' in word:
        return False
    return any(mark in word for mark in "*?[")


def _absolute(name: str, folder: str) -> str:
    """Make a path absolute, filling in `$PWD` and `$HOME`. With any other variable in it, it is `_UNKNOWN`."""
    if folder != _UNKNOWN:
        name = name.replace("${PWD}", folder).replace("$PWD/", folder + "/")
    name = name.replace("${HOME}", "~").replace("$HOME/", "~/")
    path = os.path.join(folder, os.path.expanduser(name))
    if not name or "$" in name or not os.path.isabs(path):
        return _UNKNOWN
    return path
