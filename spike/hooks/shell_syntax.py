"""A shell line as simple commands. Rough, but it never takes quoted text or a here-document for code."""

import re

_TOKEN = re.compile(
    r"""\#[^\n]*|\\\n"""
    r"""|(?P<redirect>\d*(?:<<<|<<-?|&?>>|>[|&]|&>|<[>&]|[<>]))"""
    r"""|(?P<operator>[;&|()`\n])"""
    r"""|(?P<word>(?:[^\s'"\\;&|()<>`]+|'[^']*'?|"(?:[^"\\]|\\.)*+"?|\\.)++)""",
    re.DOTALL,
)


class Command:
    """`words` and `outputs` keep their quotes. `depth` counts the subshells around it."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.words: list[str] = []
        self.outputs: list[str] = []
        self.input = ""


def commands_in(line: str) -> list[Command]:
    commands, redirect, at = [Command(0)], "", 0
    documents: list[tuple[Command, str]] = []
    while token := _TOKEN.search(line, at):
        text, at, command = token[0], token.end(), commands[-1]
        if token.lastgroup == "redirect":
            redirect = text.lstrip("0123456789")
        elif token.lastgroup == "operator":
            commands.append(Command(max(command.depth + (text == "(") - (text == ")"), 0)))
            redirect = ""
            while text == "\n" and documents:
                reader, mark = documents.pop(0)
                reader.input, at = _here_document(line, at, mark)
        elif token.lastgroup == "word":
            if not redirect:
                command.words.append(text)
            elif redirect in ("<<", "<<-"):
                documents.append((command, unquoted(text)))
            elif ">" in redirect and not (redirect == ">&" and (text.isdigit() or text == "-")):
                command.outputs.append(text)
            redirect = ""
    return commands


def unquoted(word: str) -> str:
    if not any(mark in word for mark in "'\"\\"):
        return word
    return re.sub(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", _inside_quotes, word, flags=re.DOTALL)


def _inside_quotes(match: re.Match[str]) -> str:
    if match[2]:
        return match[2].replace('\\"', '"')
    return match[1] or (match[3] or "").replace("\n", "")


def _here_document(line: str, start: int, mark: str) -> tuple[str, int]:
    """Its text, and where the shell line goes on."""
    at = start
    for row in line[start:].split("\n"):
        if row.strip() == mark:
            return line[start:at], at + len(row) + 1
        at += len(row) + 1
    return line[start:], len(line)
