"""Properties of the small languages that spike reads and writes: durations, globs, masks, Markdown, ids and values."""

import ast
import json
import tomllib
from contextlib import suppress

import tomlkit
from markdown_it import MarkdownIt
from properties import given
from properties import strategies as st

from spike.languages.watching import as_text
from spike.model import sections, values
from spike.model.errors import Usage
from spike.model.globs import compile_globs, literal
from spike.model.masking import Masker, expand
from spike.model.test_id import TestId
from spike.model.text import cell, code, fenced, format_duration, one_line, parse_duration, plain


def made_of(*pieces, **sizes):
    """Texts that are joined from these pieces, which reach a parser's corners far sooner than any letters do."""
    return st.lists(st.sampled_from(pieces), **{"max_size": 8} | sizes).map("".join)


MARKDOWN = MarkdownIt("commonmark").enable("table")
MARKUP = made_of("`", "```", "~~~", "a", " ", "\n", "\r", "|", "\\", "*", "<b>", "[x](y)", "/close", "\x1b[1m")
FILE_NAMES = made_of(*"ab*?[]!\\ #-.é\n", min_size=1, max_size=4).filter(lambda name: name.strip("."))
PATHS = st.lists(FILE_NAMES, min_size=1, max_size=3).map("/".join)
GLOBS = made_of("a", "b", "*", "**", "?", "/", "[a-b]", "[b-a]", "[!a]", "\\*", " ", "#", min_size=1, max_size=5)
SIMPLE_PATHS = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3).map("/".join)


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99), st.sampled_from(["", " "]))
def test_a_duration_is_the_sum_of_its_parts(hours, minutes, seconds, space):
    assert parse_duration(f"{hours}h{space}{minutes}M{space}{seconds}s") == hours * 3600 + minutes * 60 + seconds


@given(st.integers(1, 3599) | st.integers(3600, 300 * 24 * 3600))
def test_a_written_duration_reads_back_but_for_the_seconds_beside_hours(seconds):
    shown = seconds if seconds < 3600 else seconds - seconds % 60
    assert parse_duration(format_duration(seconds)) == shown


@given(made_of(*"019.hms -e"))
def test_any_text_is_a_duration_within_a_year_or_is_refused(text):
    with suppress(Usage):
        assert 0 < parse_duration(text) <= 366 * 24 * 3600


@given(PATHS, PATHS)
def test_a_literal_glob_matches_its_path_and_what_lies_in_it_and_nothing_else(path, other):
    glob = compile_globs([literal(path)])
    assert glob.match(path) and glob.match(f"{path}/{other}")
    if not other.endswith("\n"):  # pathspec ends its patterns with `$`, which lets one newline pass
        assert bool(glob.match(other)) == f"{other}/".startswith(f"{path}/")


@given(st.lists(GLOBS, max_size=2), GLOBS, SIMPLE_PATHS)
def test_the_last_glob_decides_where_it_matches_and_nowhere_else(earlier, last, path):
    def matches(*globs):
        return bool(compile_globs(globs).match(path))

    assert matches(*earlier, last) == (matches(last) or matches(*earlier))
    assert matches(*earlier, f"!{last}") == (matches(*earlier) and not matches(last))


PLACES = {"/home/a": "<home>", "/home/a/repo": "<repo>", "/tmp": "<tmp>"}
SECRETS = {"API_TOKEN": "s3cret", "LONG_KEY": "s3cret/home/a"}
COMMANDS = made_of(*PLACES, *SECRETS.values(), "/", "b", " ", ".", "-", "=", "é", "\udcff")


@given(COMMANDS)
def test_expanding_undoes_masking(command):
    masked = Masker(PLACES, SECRETS).reversibly(command)
    assert expand(masked, {placeholder: path for path, placeholder in PLACES.items()}, SECRETS) == command


@given(COMMANDS)
def test_no_secret_survives_masking(command):
    masker = Masker(PLACES, SECRETS)
    masked = masker.text(command)
    assert "s3cret" not in masked and not masker.holds_secret(masked.encode())


@given(st.text() | MARKUP)
def test_plain_text_has_no_control_character_and_stays_as_it_is(text):
    assert not set(plain(text)) & {chr(number) for number in range(32)} - {"\n", "\t"}
    assert plain(plain(text)) == plain(text)


@given(MARKUP.filter(one_line))
def test_a_code_span_holds_the_text_and_nothing_escapes_it(text):
    (line,) = MARKDOWN.parseInline(code(text))
    assert [(token.type, token.content) for token in line.children] == [("code_inline", one_line(text))]


@given(MARKUP.filter(one_line))
def test_a_cell_keeps_to_its_column(text):
    tokens = MARKDOWN.parse(f"| a | b |\n|---|---|\n| {cell(text)} | end |")
    *_, first, second = [token for token in tokens if token.type == "inline"]
    assert {token.content for token in first.children if token.type != "code_inline"} <= {"|"}
    assert "".join(token.content for token in first.children) == one_line(text)
    assert second.content == "end"


def test_a_bar_in_a_cell_stays_a_bar_and_never_follows_two_backslashes():
    assert cell("a | b") == r"`a \| b`"
    assert cell(r"a\|b") == r"`a\`\|`b`"


def test_one_line_keeps_the_spaces_within_a_line():
    assert one_line("assert 'a  b' == 'a b'\n\n    - a b\n") == "assert 'a  b' == 'a b' - a b"


@given(MARKUP)
def test_a_fence_holds_the_text_and_no_line_can_be_a_command(text):
    block = fenced(text)
    assert [(token.type, token.content) for token in MARKDOWN.parse(block)] == [
        ("fence", plain(text).rstrip("\n") + "\n")
    ]
    assert all(line.startswith(" ") for line in block.split("\n"))


SETTINGS = st.dictionaries(st.sampled_from("xy"), st.integers(0, 1), min_size=1)
TOOLS = st.dictionaries(st.sampled_from(["pytest", "ruff"]), SETTINGS)


@given(TOOLS, TOOLS)
def test_a_grafted_toml_has_the_pinned_section_and_the_judged_rest(pinned, judged):
    files = [tomlkit.dumps({"tool": tools} if tools else {}).encode() for tools in (pinned, judged)]
    grafted = tomllib.loads(sections.graft("pyproject.toml", *files, ["tool.pytest"]).decode()).get("tool", {})
    assert (grafted.get("pytest"), grafted.get("ruff")) == (pinned.get("pytest"), judged.get("ruff"))


INI_FILES = made_of("[pytest]\n", "[tox]\n", "a = 1\n", "b = 2\n", "\n").map(str.encode)


@given(INI_FILES, INI_FILES)
def test_a_grafted_ini_has_the_pinned_section_and_the_judged_rest(pinned, judged):
    def parts(content):
        return sections.split("tox.ini", content, ["pytest"])

    assert parts(sections.graft("tox.ini", pinned, judged, ["pytest"])) == (parts(pinned)[0], parts(judged)[1])


NAMES = made_of(*"ab_ .é", min_size=1, max_size=3)


@given(SIMPLE_PATHS, st.lists(NAMES, min_size=1, max_size=3), st.sampled_from(["", "[1]", "[a/b-[c]]"]))
def test_a_test_id_gives_back_its_parts(file, names, case):
    test = TestId.of(file, *names[:-1], names[-1] + case)
    assert (test.file, test.case, test.last_name) == (file, case, names[-1] + case)
    assert test.without_case.names == names


@given(made_of("a", "::", "[", "]", "/"), st.integers(0, 16))
def test_an_id_is_within_its_selectors_and_within_no_other(text, length):
    test = TestId(text)
    assert test.is_within(text[:length]) == (text[:length] in test.selectors)


TEXTS = st.text(st.characters(max_codepoint=0xFFFF, codec="utf-8"), max_size=4)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS
DATA = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3) | st.lists(inner, max_size=2).map(tuple) | st.dictionaries(TEXTS, inner, max_size=2)
    ),
    max_leaves=5,
)


def as_value(data):
    """Python's data in the form in which a probe reports it."""
    if isinstance(data, dict):
        return ("dict", *(as_value(part) for pair in data.items() for part in pair))
    if isinstance(data, list | tuple):
        return (type(data).__name__, *map(as_value, data))
    return data


@given(DATA)
def test_a_value_reads_back_from_json_and_is_like_itself(data):
    value = as_value(data)
    assert values.from_json(json.dumps(value)) == value
    assert values.alike(value, value)


@given(DATA)
def test_a_value_written_as_python_is_that_value(data):
    assert ast.literal_eval(as_text(as_value(data))) == data


@given(st.dictionaries(TEXTS, LEAVES, max_size=3))
def test_the_order_of_a_dict_does_not_count(data):
    assert values.alike(as_value(data), as_value(dict(reversed(data.items()))))
