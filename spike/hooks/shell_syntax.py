"""A rough reader of shell syntax, which splits a line into its commands without running anything."""

import re

_TOKEN = re.compile(
    r"""
      \#[^\n]*                                    # a comment
    | \\\n                                        # a line that is continued
    | (?P<redirect>
        \d* (?: <<< | <<-? | &?>> | >[|&] | &> | <[>&] | [<>] )     # as in 2>> or <<-
      )
    | (?P<operator> [;&|()`\n] )                  # whatever ends a command
    | (?P<word>
        (?: [^\s'"\\;&|()<>`]+                    # bare text
          | '[^']*'?                              # in single quotes, which may be left open
          | "(?:[^"\\]|\\.)*+"?                   # in double quotes, likewise
          | \\.                                   # an escaped character
        )++
      )
    """,
    re.DOTALL | re.VERBOSE,
)
_QUOTED = r"""(?sx)
      '(?P<in_single_quotes> [^']* )'
    | "(?P<in_double_quotes> (?:[^"\\]|\\.)*+ )"
    | \\(?P<escaped> . )
"""


class ShellCommand:
    """One simple command of a shell line, as in `tee log.txt > /dev/null`."""

    def __init__(self, depth: int) -> None:
        self.depth = depth  # the number of subshells around it
        self.words: list[str] = []  # with their quotes
        self.outputs: list[str] = []  # the files to which it is redirected, with their quotes
        self.input = ""  # the text of its here-document


def commands_in(line: str) -> list[ShellCommand]:
    """Split a shell line into its commands, in order. Some may be empty."""
    commands = [ShellCommand(depth=0)]
    redirect = ""  # the redirection to which the next word belongs
    awaited_documents: list[tuple[ShellCommand, str]] = []  # each with the word that ends it
    position = 0
    while token := _TOKEN.search(line, position):
        text = token[0]
        position = token.end()
        command = commands[-1]
        if token.lastgroup == "redirect":
            redirect = text.lstrip("0123456789")
        elif token.lastgroup == "operator":
            commands.append(ShellCommand(_depth_after(text, command.depth)))
            redirect = ""
            if text == "\n":
                for reader, delimiter in awaited_documents:
                    position = _read_here_document(reader, line, position, delimiter)
                awaited_documents.clear()
        elif token.lastgroup == "word":
            if not redirect:
                command.words.append(text)
            elif redirect in ("<<", "<<-"):
                awaited_documents.append((command, unquoted(text)))
            elif _writes_a_file(redirect, text):
                command.outputs.append(text)
            redirect = ""
    return commands


def unquoted(word: str) -> str:
    """Take the quotes and backslashes out of a word, as the shell does."""
    if not any(mark in word for mark in "'\"\\"):
        return word
    return re.sub(_QUOTED, _inside_quotes, word)


def _inside_quotes(match: re.Match[str]) -> str:
    if match["in_single_quotes"] is not None:
        return match["in_single_quotes"]
    if match["in_double_quotes"] is not None:
        return match["in_double_quotes"].replace('\\"', '"')
    return match["escaped"].replace("\n", "")


def _depth_after(operator: str, depth: int) -> int:
    if operator == "(":
        return depth + 1
    if operator == ")":
        return max(depth - 1, 0)
    return depth


def _writes_a_file(redirect: str, word: str) -> bool:
    # `2>&1` and `>&-` name a descriptor.
    if redirect == ">&" and (word.isdigit() or word == "-"):
        return False
    return ">" in redirect


def _read_here_document(reader: ShellCommand, line: str, start: int, delimiter: str) -> int:
    """Give `reader` the here-document that begins at `start`, and return where the shell line goes on."""
    position = start
    for row in line[start:].split("\n"):
        next_row = position + len(row) + 1
        if row.strip() == delimiter:
            reader.input = line[start:position]
            return next_row
        position = next_row
    reader.input = line[start:]
    return len(line)
