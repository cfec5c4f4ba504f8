"""Runs are shared under a key that tells requests apart by their values alone."""

from spike.languages.runners.base import PINNED
from spike.model.frozen import frozen
from spike.room.instrument import Instrument
from spike.room.request import RunRequest
from spike.room.request_key import key_of


@frozen
class Holding(Instrument):
    value: object


def key_with(value, limit=None):
    return key_of(RunRequest("base", "tree", PINNED, [Holding(value)], limit), ["test_a.py"])


def test_the_order_of_a_set_and_the_time_limit_make_no_difference():
    assert key_with({0, 8}) == key_with({8, 0}, limit=3)


def test_values_that_differ_have_different_keys():
    values = [None, 1, 1.0, True, "1", b"1", [1], {1}, {1: 1}, range(1), Holding(1)]
    keys = {key_with(value) for value in values}
    assert len(keys) == len(values)
    assert None not in keys


def test_a_request_that_holds_something_opaque_is_not_shared():
    assert key_with(object()) is None
