"""A check's section is drawn by the terminal, Markdown and HTML alike, and none of them knows the check."""

from dataclasses import replace
from html.parser import HTMLParser

import pytest
from corpus.archive import unpack
from markdown_it import MarkdownIt
from support import REPO

from spike.checks.mutation.summary import Place
from spike.cli import terminal
from spike.cli.show_verdict import show_judged
from spike.evidence.bundle.delivery import Judged
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.annotations import annotations
from spike.evidence.report.consistency import inconsistency
from spike.evidence.report.pages import html_report, markdown_report
from spike.judge import wording
from spike.judge.check import Check
from spike.judge.section import Examples, MarkedLine, MarkedLines, Outcome, Quoted, Section, Sentence

REVIEW = REPO / "evidence-samples/ship-review"  # it changes line 2 of fees.py, and two mutants survive there
# Markup for HTML, Markdown and rich, and the end of a table's cell.
MARKUP = "<blink>a</blink> ~~b~~ [/bold] ![c](d) |  e"
ESCAPE_CODE = "\x1b[5m"
FIELDS = ("words", "quoted", "input", "base", "change", "rival", "meaning", "before", "after")


def awkward(field):
    return f"{field}: {ESCAPE_CODE}{MARKUP}"


class MadeUpCheck(Check):
    """A check with nothing but a section, which has every kind of block and markup in every text."""

    name = "made-up"

    def section(self, verdict):
        against_the_base = Outcome(awkward("input"), "test_a", on_base=awkward("base"), with_change=awkward("change"))
        against_a_rival = Outcome("f(1)", "test_a", "1", "2", with_rival=awkward("rival"), meaning=awkward("meaning"))
        edit = MarkedLine("fees.py", 2, before=awkward("before"), after=awkward("after"))
        blocks = [
            Sentence([awkward("words"), " ", Quoted(awkward("quoted"))]),
            Examples([against_the_base]),
            Examples([against_a_rival], rival="oracle"),
            MarkedLines("oddity", [edit], lead="Odd lines:", note="This is odd:", fault="it is odd", advice="Mend it."),
        ]
        return Section("Made up", blocks)


class Page(HTMLParser):
    """The text and the tags of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.tags = set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def on_the_terminal(evidence):
    with terminal.out.capture() as captured:
        show_judged(Judged(evidence.verdict, None), wants_json=False)
    return captured.get()


def read_in_html(evidence):
    page = Page(html_report(evidence))
    assert "blink" not in page.tags
    return page.text


def read_in_markdown(evidence):
    """Render the Markdown as a forge would, and return its text."""
    renderer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = Page(renderer.render(markdown_report(evidence)))
    assert not page.tags & {"blink", "s", "img"}
    return page.text


in_each_form = pytest.mark.parametrize("read", [on_the_terminal, read_in_markdown, read_in_html])


@pytest.fixture
def with_a_new_check(monkeypatch):
    monkeypatch.setattr(wording, "CHECKS", (*wording.CHECKS, MadeUpCheck()))


@in_each_form
def test_a_new_checks_section_is_shown_and_its_text_stays_text(with_a_new_check, read):
    shown = read(Evidence(REVIEW))
    assert [field for field in FIELDS if f"{field}: {MARKUP}" not in shown] == []
    assert "oracle" in shown
    assert ESCAPE_CODE not in shown


@pytest.mark.parametrize("forge", ["github", "gitlab", "sarif"])
def test_the_lines_that_a_new_check_marks_are_annotated(with_a_new_check, forge):
    assert "oddity" in annotations(Evidence(REVIEW), forge)


@in_each_form
def test_the_strength_is_given_with_each_survivor(read):
    shown = read(Evidence(REVIEW))
    assert "The tests caught 1 of 3 mutants." in shown
    assert "if total > 100:" in shown
    assert "if total >= 101:" in shown


@in_each_form
def test_the_edits_that_no_test_needs_and_the_survivors_lead(with_a_new_check, read):
    evidence = Evidence(REVIEW)
    strength = replace(evidence.verdict.strength, unneeded=[Place("fees.py", 1)])
    evidence.verdict = replace(evidence.verdict, strength=strength)
    shown = " ".join(read(evidence).split())
    in_order = ["no test needs 1 of its edits, and the tests also pass on 2", "fees.py:1", "total >= 101", "oracle"]
    assert sorted(in_order, key=shown.index) == in_order
    assert wording.sections_of(evidence.verdict)[0].title == "Strength"


@pytest.mark.slow
def test_every_recorded_story_is_drawn_in_each_form_and_its_page_is_not_disputed(tmp_path):
    titles = set()
    for story in unpack(tmp_path):
        (story / "code.diff").touch()  # the corpus leaves the diffs out
        evidence = Evidence(story)
        evidence.verdict = evidence.claimed()  # the corpus's own test judges them again
        why = wording.in_a_sentence(evidence.verdict)
        assert why in on_the_terminal(evidence), story.name
        assert why in markdown_report(evidence), story.name
        (story / "report.html").write_text(html_report(evidence))
        assert inconsistency(evidence) is None, story.name
        titles.update(section.title for section in wording.sections_of(evidence.verdict))
    assert titles >= {"Base", "Behaviour", "Reference", "Strength"}
