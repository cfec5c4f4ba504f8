"""Calls with their arguments by name, as examples show them."""

import pytest

from spike.languages.syntax.argument_names import with_argument_names
from spike.languages.syntax.signatures import signatures_in

SOURCES = {
    "a.py": b"""
def fee(total: int, express=False, *, note=""): ...
def cents(text): ...
def half(n): ...
def clamp(value, /, low, high): ...
def largest(first, *rest): ...
@click.command()
def main(count): ...
class Cart:
    def __init__(self, owner, limit): ...
    def add(self, item, count): ...
    def rate(self, percent): ...
class Loan:
    def rate(self, months): ...
""",
    "a.ts": b"""
export const fee = (total: number, express = false) => 0;
exports.pad = function (width, ...rest) {};
function send({ to }, retries) {}
class Cart { constructor(private limit: number) {} }
""",
    "a.go": b"package a\nfunc Fee(total, days int) int { return 0 }\nfunc (c Cart) Scale(factor int) {}\n",
    "a.rs": b"pub fn fee(mut total: u8) {}\nimpl Cart { fn new(limit: u8) {} fn scale(&mut self, factor: u8) {} }",
}


@pytest.mark.parametrize(
    ("path", "call", "named"),
    [
        ("a.py", "fee(100)", "fee(total=100)"),
        ("a.py", 'shop.fee(order, True, note="é")', 'shop.fee(order, express=True, note="é")'),
        ("a.py", "fee(*[100, True])", "fee(total=100, express=True)"),
        ("a.py", "clamp(5, 0, most)", "clamp(5, low=0, high=most)"),
        ("a.py", 'Cart("Ada", 9).total + fee(1)', 'Cart(owner="Ada", limit=9).total + fee(total=1)'),
        ("a.py", 'cart.add("mug", 2)', 'cart.add(item="mug", count=2)'),
        ("a.py", "Cart.rate(cart, 2)", "Cart.rate(cart, percent=2)"),
        ("a.ts", "await fee(100, true)", "await fee(total=100, express=true)"),
        ("a.ts", "send({ to: 1 }, 3) + pad(4)", "send({ to: 1 }, retries=3) + pad(width=4)"),
        ("a.ts", "new Cart(9)", "new Cart(limit=9)"),
        ("a.go", "cart.Scale(Fee(100, 2))", "cart.Scale(factor=Fee(total=100, days=2))"),
        ("a.rs", "Cart::new(9).scale(lib::fee(1))", "Cart::new(limit=9).scale(factor=lib::fee(total=1))"),
    ],
)
def test_arguments_get_their_names(path, call, named):
    assert with_argument_names(path, call, list(signatures_in(path, SOURCES[path]))) == named


@pytest.mark.parametrize(
    "call",
    ['cents("1.50")', "half(7)", "fee(order)", "largest(1, 2)", "main(3)", "it.rate(2)", "seen.add(1)", "fee([1, 2..."],
)
def test_a_name_that_would_not_help_or_may_be_wrong_is_left_out(call):
    assert with_argument_names("a.py", call, list(signatures_in("a.py", SOURCES["a.py"]))) == call
