"""The test that is written for an example, for each shape of test. Nothing is run.

In each, the input 7 becomes 3, for which the change gives 2.
"""

import json
from dataclasses import replace
from textwrap import dedent

import pytest

from spike.languages.syntax.trees import text
from spike.languages.watching import read_varied_tests, watching_of
from spike.languages.watching.pasted_tests import Occasion
from spike.model.traces import Given


def written(path, source, varied="7", new=3, test="test_it", target=-1, given=(), **seen):
    """`varied` and the keys of `given` are inputs as the source spells them, and `target` counts the assertions."""
    source = source if isinstance(source, bytes) else dedent(source).lstrip("\n").encode()
    tests = read_varied_tests({path: source}, ["test_it", "it", "half of %i", "row.title"])
    sites = {text(site.node): key for key, site in tests.sites.items()}
    number = range(len(watching_of(path).assertions_in(path, source)))[target]
    occasion = Occasion(
        test=f"{path}::{test}",
        assertion=f"{path}:{number}",
        number=1,
        earlier=[],
        inputs=[Given(sites[spelt], 0, json.dumps(value)) for spelt, value in {varied: 7, **dict(given)}.items()],
        varied=[Given(sites[varied], 0, json.dumps(new))],
        usual_answer=4,
        before=1,
        after=2,
    )
    pasted = tests.example(replace(occasion, **seen))
    return pasted and pasted.code


PYTHON = {
    "earlier assertions stay only as far as they act": (
        """
        def test_it(client):
            "Why."
            assert client.open() == 1
            assert client.name == "a"
            client.put(7)
            assert client.flush() == 8  # of 7
            assert len(client.rows) == 1
            assert client.half() == 4
            assert client.close()
        """,
        {"target": -2},
        """
        def test_it_nearby_1(client):
            assert client.open() == 1
            client.put(3)
            client.flush()
            assert client.half() == 2
        """,
    ),
    "a table that is no longer needed": (
        """
        @pytest.mark.asyncio
        @pytest.mark.parametrize("n, unit, want", [(20, "m", 10), (7, "g", 4)])
        async def test_it(tmp_path, n: int, unit, want):
            assert await f(n, unit) == want
        """,
        {"varied": "n", "given": {"unit": "g"}},
        """
        @pytest.mark.asyncio
        async def test_it_nearby_1(tmp_path):
            assert (await f(3, "g")) == 2
        """,
    ),
    "arguments that are unpacked": (
        '@pytest.mark.parametrize("given, want", ROWS)\ndef test_it(given, want):\n    assert f(*given) == want\n',
        {"varied": "given", "new": ["tuple", 3]},
        "def test_it_nearby_1():\n    assert f(3) == 2\n",
    ),
    "a row that is still needed": (
        """
        ROWS = [(Up, 20, 10), (Down, 7, 4)]
        @pytest.mark.parametrize("way, n, want", ROWS, ids=["up", "down"])
        def test_it(way, n, want):
            assert way().f(n) == want
        """,
        {"varied": "n"},
        """
        @pytest.mark.parametrize("way, n, want", [(Down, 7, 4)], ids=None)
        def test_it_nearby_1(way, n, want):
            assert way().f(3) == 2
        """,
    ),
    "a loop around the assertion": (
        """
        def test_it():
            for n, want in [(20, 10), (7, 4)]:
                with frozen():
                    assert f(n) == want
        """,
        {"varied": "n"},
        """
        def test_it_nearby_1():
            with frozen():
                assert f(3) == 2
        """,
    ),
    "a loop before it": (
        """
        def test_it():
            for n in [20, 7]:
                cart.add(n)
            assert cart.half() == 4
        """,
        {"varied": "n"},
        """
        def test_it_nearby_1():
            for n in [20, 3]:
                cart.add(n)
            assert cart.half() == 2
        """,
    ),
    "a class, a helper and a text of several lines": (
        '''
        class Halves(Base):
            def setUp(self):
                self.note = """a
          b"""
            def check(self, n, want, way=Down):
                self.assertEqual(way().f(n), want)
            def other(self):
                pass
            def test_other(self):
                self.other()
            def test_it(self):
                self.check(7, 4, way=Up)
        ''',
        {"varied": "n", "test": "Halves::test_it"},
        '''
        class HalvesNearby1(Base):
            def setUp(self):
                self.note = """a
          b"""

            def check(self, n, want, way=Down):
                self.assertEqual(way().f(n), want)

            def test_it_nearby_1(self):
                way = Up
                self.assertEqual(way().f(3), 2)
        ''',
    ),
    "a test that another class inherits": (
        "class Shared:\n    def test_it(self):\n        assert self.f(7) == 4\n",
        {"test": "TestUp::test_it"},
        "class TestUpNearby1(TestUp):\n    def test_it_nearby_1(self):\n        assert self.f(3) == 2\n",
    ),
    "an error before the assertion, whose class the file does not know": (
        "def test_it():\n    a = g()\n    b = f(7)\n    assert b.half == 4\n",
        {"error": "TooSmall"},
        """
        import pytest


        def test_it_nearby_1():
            a = g()
            with pytest.raises(Exception) as raised:
                b = f(3)
                b.half
            assert type(raised.value).__name__ == "TooSmall"
        """,
    ),
    "an error that no longer comes": (
        "def test_it():\n    with pytest.raises(ValueError):\n        f(7)\n",
        {"after": ("repr", "raises nothing")},
        "def test_it_nearby_1():\n    f(3)\n",
    ),
    "an object": (
        "def test_it():\n    assert f(7) == WANT\n",
        {
            "before": ("object", "Bill", "id", 1, "lines", ("list", ("decimal", "1.5"))),
            "after": ("object", "Bill", "id", 1, "lines", ("list", ("decimal", "2.0"))),
        },
        'def test_it_nearby_1():\n    assert str(f(3).lines[0]) == "2.0"\n',
    ),
    "an example that was kept before": (
        "def test_it():\n    assert f(7) == 4\ndef test_it_nearby_2():\n    pass\n",
        {},
        "def test_it_nearby_3():\n    assert f(3) == 2\n",
    ),
    "a BOM, CRLF and tabs": (
        b"\xef\xbb\xbfdef test_it():\r\n\twith a:\r\n\t\tb = f(\r\n\t\t\t7)\r\n\t\tassert b == 4\r\n",
        {},
        "def test_it_nearby_1():\n\twith a:\n\t\tb = f(\n\t\t\t3)\n\t\tassert b == 2\n",
    ),
}
JAVASCRIPT = {
    "groups, with their hooks": (
        """
        describe("f", () => {
          let cart;
          it("other", () => {});
          it("it", async () => {
            expect.assertions(2);
            expect(await cart.add(7)).toBe(true);
            expect(await cart.half()).toBe(4);
          });
          beforeEach(() => (cart = make()));
        });
        """,
        {},
        """
        describe("f", () => {
          let cart;

          it("it, nearby 1", async () => {
            await cart.add(3);
            expect(await cart.half()).toEqual(2);
          });

          beforeEach(() => (cart = make()));
        });
        """,
    ),
    "a table": (
        'test.each([[20, 10], [7, 4]])("half of %i", (n, want) => expect(f(n)).toBe(want));',
        {"varied": "n"},
        'test("nearby 1", () => {\n    expect(f(3)).toEqual(2);\n});\n',
    ),
    "a loop around the test": (
        "for (const row of ROWS) {\n  it(row.title, (t) => {\n    t.assert.equal(f(row.n), row.half);\n  });\n}",
        {"varied": "row.n"},
        'it("nearby 1", (t) => {\n  t.assert.deepStrictEqual(f(3), 2);\n});\n',
    ),
    "a callback": (
        """
        test("it", (done) => {
          bus.on("half", (half) => {
            assert.equal(half, 4);
            done();
          });
          bus.send(7);
        });
        """,
        {},
        """
        test("it, nearby 1", (done) => {
          bus.on("half", (half) => {
            assert.deepStrictEqual(half, 2);
            done();
          });
          bus.send(3);
        });
        """,
    ),
    "an error": (
        'test("it", async () => {\n  const half = await f(7);\n  assert.equal(half, 4);\n});',
        {"error": "RangeError"},
        """
        test("it, nearby 1", async () => {
          await assert.rejects(async () => {
            const half = await f(3);
          });
        });
        """,
    ),
}


@pytest.mark.parametrize("shape", [*PYTHON, *JAVASCRIPT])
def test_the_copy_of_each_shape_of_test(shape):
    path, shapes = ("test_it.py", PYTHON) if shape in PYTHON else ("it.test.js", JAVASCRIPT)
    source, details, copy = shapes[shape]
    assert written(path, source, **details) == dedent(copy).lstrip("\n")


def test_no_test_is_written_that_would_assert_nothing_or_not_give_the_input():
    assert written("test_it.py", "def test_it():\n    assert f(7) == g()\n", after=("opaque", "Cart")) is None
    from_a_fixture = "def cart():\n    return Cart(7)\ndef test_it(cart):\n    assert cart.half() == 4\n"
    assert written("test_it.py", from_a_fixture) is None
