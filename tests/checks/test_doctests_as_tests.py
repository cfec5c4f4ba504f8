"""A doctest that is the task's test is read like any other."""

import warnings
from dataclasses import replace

from plain_facts import SHIPPING, TASK, altered, change

from spike.checks.test_data import edited_data_that_the_test_reads
from spike.languages.python.doctest_stand_ins import stand_ins_for
from spike.model.test_id import TestId

GUIDE = TestId("guide.rst::guide.rst")


def test_edited_data_that_a_doctest_names_is_found():
    facts = altered(
        SHIPPING,
        task=replace(TASK, test=GUIDE, test_file=GUIDE.file),
        pinned_sources={GUIDE.file: b">>> prices.total('basket.csv')\n3\n"},
        changes=[change("basket.csv", "1,\n", "1,2\n")],
    )
    assert edited_data_that_the_test_reads(facts) == {"basket.csv"}


def test_an_unknown_escape_in_an_example_prints_no_warning():
    with warnings.catch_warnings(record=True, action="always") as printed:
        stand_ins = stand_ins_for([GUIDE], b">>> count('\\d', 'a1')\n1\n")
    assert (printed, b"assert count('\\d', 'a1') == 1" in stand_ins.source) == ([], True)
