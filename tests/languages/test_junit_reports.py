"""JUnit XML in the shapes that tools write, and reports that must never count."""

from dataclasses import replace
from pathlib import Path

import pytest
from plain_facts import TASK

from spike.languages.junit import runner as junit
from spike.languages.junit.report import Unreadable, read_cases
from spike.languages.runners.base import PINNED, Job


def outcomes(content):
    return {case.name: case.outcome for case in read_cases(content)}


def test_nested_suites_and_missing_attributes():
    report = b"""<testsuites><testsuite name="outer" file="a.php"><testsuite name="inner">
        <testcase name="deep()"><system-out>FAILED</system-out></testcase></testsuite>
        <testcase name="bad"><failure>first line\nsecond</failure></testcase></testsuite><testcase/></testsuites>"""
    deep, bad, nameless = read_cases(report)
    assert (deep.file, deep.suites, deep.name, deep.outcome) == ("a.php", ("outer", "inner"), "deep", "passed")
    assert (bad.outcome, bad.message, nameless.name) == ("failed", "first line", "")


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ('<testcase name="t"><error message="boom"/></testcase>', "error"),
        ('<testcase name="t"><skipped/></testcase>', "skipped"),
        ('<testcase name="t"><skipped/><failure/></testcase>', "failed"),
        ('<testcase name="t" status="notrun"/>', "skipped"),
        ('<testcase name="t" status="timeout"/>', "failed"),
        ('<testcase name="t" status="run" result="skipped"/>', "skipped"),
        ('<testcase name="t" status="fail"/>', "failed"),
        ('<testcase name="t" status="run"/>', "passed"),
        ('<testcase name="t"><failure>\x1b[31mred&#27;&#x1B;</failure></testcase>', "failed"),
    ],
)
def test_outcomes(case, outcome):
    assert outcomes(f'<testsuite xmlns="urn:any">{case}</testsuite>'.encode()) == {"t": outcome}


def encoded(codec, declared):
    return f'<?xml version="1.0" encoding="{declared}"?><testsuite><testcase name="цена"/></testsuite>'.encode(codec)


@pytest.mark.parametrize(
    ("codec", "declared"),
    [
        ("utf-8", "UTF-8"),
        ("utf-8", "utf8"),
        ("utf-8-sig", "UTF-8"),
        ("utf-8", "UTF-16"),
        ("utf-16", "UTF-16"),
        ("utf-16-be", "UTF-16BE"),
        ("utf-32", "UTF-32"),
        ("cp1251", "cp1251"),
        ("shift_jis", "Shift_JIS"),
        ("gbk", "GBK"),
        ("euc_kr", "EUC-KR"),
    ],
)
def test_encodings(codec, declared):
    assert outcomes(encoded(codec, declared)) == {"цена": "passed"}


def test_a_stray_byte_costs_one_character_and_an_unknown_encoding_is_named():
    assert outcomes(b'<testsuite><testcase name="a\xff"/></testsuite>') == {"a\ufffd": "passed"}
    with pytest.raises(Unreadable, match="unknown encoding: klingon"):
        read_cases(encoded("utf-8", "klingon"))


@pytest.mark.parametrize(
    ("child", "retried"), [("<flakyFailure/>", True), ("<flakyError/>", True), ("<system-out/>", False)]
)
def test_surefire_marks_a_pass_on_a_retry(child, retried):
    [case] = read_cases(f'<testsuite><testcase name="t">{child}</testcase></testsuite>'.encode())
    assert (case.outcome, case.retried) == ("passed", retried)


SUREFIRE = ("many(String)[1]", "many(String)[2]", "many()[1]", "manyMore(String)[1]", "one(TestInfo)")


@pytest.mark.parametrize(
    ("typed", "count"),
    [("many", 3), ("PriceTest.many", 3), ("many(String)", 2), ("many(String)[2]", 1), ("one", 1), ("man", 0)],
)
def test_a_methods_name_selects_it_whatever_its_parameters(tmp_path, typed, count):
    task = replace(TASK, tests=[f"PriceTest.java::{typed}"], test_file="PriceTest.java")
    job = Job(task, PINNED, tmp_path / "room", tmp_path, "", {})
    report = Path(junit.RUNNER.observe(job, ["{junit}"]).argv[0])
    cases = "".join(f'<testcase classname="shop.PriceTest" name="{name}"/>' for name in SUREFIRE)
    report.write_text(f"<testsuite>{cases}</testsuite>")
    assert len(junit.RUNNER.read(job, b"").tests) == count
