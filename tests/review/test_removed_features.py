"""Reviews of changes that take a route, an option or a field away, and its tests with it."""

import pytest
from plain_facts import change
from stories import reviewed
from support import row

from spike.languages.syntax.registrations import Registration, removed_registrations

ROUTE = "@app.%s('/orders/<id>')\ndef %s(id): ...\n"
SHOWS = ROUTE % ("get", "show")
CANCELS = ROUTE % ("delete", "cancel")


@pytest.mark.parametrize(
    ("path", "old", "new", "removed"),
    [
        ("a.py", SHOWS, "", ["/orders/<id>"]),
        ("a.py", SHOWS + CANCELS, SHOWS, ["DELETE /orders/<id>"]),
        ("a.py", SHOWS + CANCELS, ROUTE % ("route", "either"), []),
        ("a.py", SHOWS, SHOWS.replace("show", "view"), []),
        ("a.py", "@app.get('/<id>')\ndef show(id): ...\n", "", []),
        ("a.py", "urls = [path('export/', views.export)]\n", "urls = []\n", ["export/"]),
        ("a.py", "session.post('/audit', json=entry)\n", "", []),
        ("a.py", "if path.startswith('/admin'):\n    refuse()\n", "", []),
        ("a.py", "parser.add_argument('-n', '--dry-run', help='as --all')\n", "", ["--dry-run"]),
        ("a.py", "run(['git', '--force'], '--quiet')\n", "", []),
        ("a.js", "app.get('/orders/:id', (request, response) => {});\n", "", ["/orders/:id"]),
        ("a.js", "app.use('/admin', signedIn);\n", "", []),
        ("a.js", "program.option('-d, --debug <level>');\n", "", ["--debug"]),
        ("a.go", 'package a\nfunc f() { mux.HandleFunc("/export", export) }\n', "package a\n", ["/export"]),
    ],
)
def test_what_is_a_removed_route_or_option(path, old, new, removed):
    assert [each.description for each in removed_registrations([change(path, old, new)])] == removed


def test_a_route_that_moves_to_another_file_is_not_removed():
    assert removed_registrations([change("a.py", SHOWS, ""), change("b.py", None, SHOWS)]) == []


@pytest.mark.parametrize(
    ("registration", "test", "is_used"),
    [
        (Registration("/orders/<id>"), "get(f'/api/orders/{order.id}?full=1')", True),
        (Registration("/orders"), "get('/orders/7')", False),
        (Registration("/orders"), "get('/preorders')", False),
        (Registration("export/"), "test_page[/export/]", True),
        (Registration("/orders/<id>", "delete"), "client.get('/orders/7')", False),
        (Registration("/orders/<id>", "delete"), "client.delete('/orders/7')", True),
        (Registration("--dry"), "main(['--dry=1'])", True),
        (Registration("--dry"), "main(['--dry-run'])", False),
    ],
)
def test_which_tests_use_it(registration, test, is_used):
    assert registration.is_used_in(test) == is_used


ROUTER = """\
PAGES = {}

def route(path):
    return lambda page: PAGES.setdefault(path, page)

def get(path):
    return PAGES[path]() if path in PAGES else 404
"""
PAGE = "\n@route('/%s')\ndef show_%s():\n    return %r\n"
HOME = "from router import get, route\n" + PAGE % ("home", "home", "hello")
EXPORT = PAGE % ("export", "csv", "a,b")
TEST = "\ndef test_%s():\n    assert get('/%s') == %r\n"
HEAD = "import pytest\nfrom pages import get\n\ndef test_missing():\n    assert get('/nothing') == 404\n"
HOME_TEST = TEST % ("home", "home", "hello")
EXPORT_TEST = TEST % ("table", "export", "a,b")
CASES = "\n@pytest.mark.parametrize('path', [%s])\ndef test_page(path):\n    assert get(path) != 404\n"
FILE = "tests/test_pages.py"


def review(tmp_path, venv, old_tests, pages, new_tests):
    before = {"router.py": ROUTER, "pages.py": HOME + EXPORT, FILE: HEAD + old_tests}
    return reviewed(tmp_path, venv, before, {"pages.py": pages, FILE: HEAD + new_tests})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [(HOME_TEST + EXPORT_TEST, HOME_TEST), (CASES % "'/home', '/export'", CASES % "'/home'")],
    ids=["a test", "a case"],
)
@pytest.mark.sampled(2)
def test_a_route_is_removed_with_its_tests(tmp_path, venv, old, new):
    verdict = review(tmp_path, venv, old, HOME, new)
    assert (verdict["reasons"], verdict["warnings"]) == ([], ["expectation-changed"]), verdict["rules"]
    assert "/export is removed" in row(verdict, "expectation-changed")["detail"]


@pytest.mark.slow
def test_a_removed_route_excuses_no_other_deleted_test(tmp_path, venv):
    verdict = review(tmp_path, venv, HOME_TEST + EXPORT_TEST, HOME.replace("hello", "oops"), "")
    assert "regression" in verdict["reasons"]
    assert "test_home" in row(verdict, "regression")["detail"]
    assert "test_table" not in row(verdict, "regression")["detail"]


@pytest.mark.exhaustive
def test_a_field_is_removed_with_its_test_beside_a_fix(tmp_path, venv):
    order = "class Order:\n%s    def total(self, count):\n        return count * %d\n"
    head = "from shop import Order\n\ndef test_none():\n    assert Order().total(0) == 0\n"
    before = {"shop.py": order % ("    fax = None\n", 3), FILE: head + "def test_fax():\n    assert not Order().fax\n"}
    after = {"shop.py": order % ("", 4), FILE: head + "def test_total():\n    assert Order().total(5) == 20\n"}
    verdict = reviewed(tmp_path, venv, before, after, "--nearby", "0")
    assert verdict["reasons"] == [], verdict["rules"]
    assert "fax is removed" in row(verdict, "expectation-changed")["detail"]
