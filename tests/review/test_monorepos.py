"""Which projects of a monorepo a change reaches, and how the tests of those beside the main one are judged."""

import pytest
from stories import NODE, reviewed
from support import need_program, row

from spike.languages.conventions import conventions_of_runner
from spike.languages.workspaces import serves

UV = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/old"]\n'}
PNPM = {"pnpm-workspace.yaml": "packages:\n  - 'apps/**' # all\n  - '!**/test/**'\ncatalog:\n  tools: 1\n"}


@pytest.mark.parametrize(
    ("changed", "folder", "runner", "files", "is_served"),
    [
        ("uv.lock", "libs/cart", "pytest", UV, True),
        ("pyproject.toml", "libs/cart", "pytest", UV, True),
        ("uv.lock", "libs/old", "pytest", UV, False),
        ("uv.lock", "libs/cart/sample", "pytest", UV, False),
        ("uv.lock", "libs/web", "vitest", UV, False),
        ("poetry.lock", "cart", "pytest", {}, True),
        ("requirements/base.txt", "cart", "unittest", {}, True),
        ("poetry.lock", "cart", "pytest", {"cart/poetry.lock": ""}, False),
        ("poetry.lock", "cart", "pytest", {"cart/poetry.lock": "", "pyproject.toml": 'c = {path = "./cart"}'}, True),
        ("yarn.lock", "web", "jest", {"package.json": '\ufeff{"workspaces": {"packages": ["./web/"]}}'}, True),
        ("package-lock.json", "web", "jest", {"package.json": '{"workspaces": ["apps/*"]}'}, False),
        ("pnpm-lock.yaml", "apps/a/b", "node", PNPM, True),
        ("pnpm-lock.yaml", "apps/a/test", "node", PNPM, False),
        ("pnpm-lock.yaml", "tools", "node", PNPM, False),
        ("go.work.sum", "api", "go", {"go.work": "go 1.22\r\nuse (\r\n\t./api\r\n\t// ./cli\r\n)\r\n"}, True),
        ("go.work", "cli", "go", {"go.work": "use ./api\n"}, False),
        ("go.sum", "api", "go", {}, False),
        ("Cargo.lock", "crates/a", "cargo", {"Cargo.toml": '[workspace]\nexclude = ["fuzz"]\n'}, True),
        ("Cargo.lock", "fuzz", "cargo", {"Cargo.toml": '[workspace]\nexclude = ["fuzz"]\n'}, False),
        ("tsconfig.base.json", "web", "vitest", {}, True),
        ("conftest.py", "cart", "pytest", {}, True),
        (".github/workflows/ci.yml", "cart", "pytest", {}, False),
        ("app/main.py", "cart", "pytest", {}, False),
    ],
)
def test_which_projects_a_file_at_the_root_serves(tmp_path, changed, folder, runner, files, is_served):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    assert serves(changed, ".", folder, conventions_of_runner(runner), tmp_path, top_has_tests=True) == is_served


FEE = "def fee(grams):\n    return 4\n"
FREE = "def fee(grams):\n    return 4 if grams else 0\n"


def case(name, grams, fee):
    return f"from post import fee\n\ndef test_{name}():\n    assert fee({grams}) == {fee}\n"


def package(name, files):
    manifest = (
        f'[project]\nname = "{name}"\ndependencies = ["post"]\n[tool.pytest.ini_options]\npythonpath = ["../post"]\n'
    )
    return {f"libs/{name}/{path}": content for path, content in {"pyproject.toml": manifest, **files}.items()}


BEFORE = package("post", {"post.py": FEE, "tests/test_post.py": case("letter", 20, 4)})
BEFORE |= package("shop", {"tests/test_shop.py": case("parcel", 90, 4), "tests/test_cart.py": case("empty", 0, 4)})
FIX = {"libs/post/post.py": FREE, "libs/post/tests/test_free.py": case("free", 0, 0)}
CART = "libs/shop/tests/test_cart.py"


@pytest.fixture
def review(tmp_path, venv):
    return lambda after, before=BEFORE: reviewed(tmp_path, venv, before, after, "--nearby", "0")


@pytest.mark.slow
def test_deleting_the_test_that_breaks_in_another_project_is_a_regression(review):
    verdict = review(FIX | {CART: None})
    assert f"{CART}::test_empty failed" in row(verdict, "regression")["detail"]


@pytest.mark.exhaustive
def test_a_test_of_another_project_may_be_rewritten_to_fail_on_the_old_code(review):
    verdict = review(FIX | {CART: case("empty", 0, 0)})
    assert (verdict["reasons"], verdict["warnings"]) == ([], ["expectation-changed"])
    assert verdict["project"].json("replay", "../evidence", "--yes")["verdict"] == "ship"


@pytest.mark.exhaustive
def test_a_test_of_another_project_that_the_code_makes_skip_is_a_regression(review):
    skips = "import pytest, post\n\n@pytest.mark.skipif('not post.fee(0)')\ndef test_empty():\n    pass\n"
    assert "test_empty skipped" in row(review(FIX, before=BEFORE | {CART: skips}), "regression")["detail"]


@pytest.mark.exhaustive
def test_another_suite_that_ends_badly_is_a_regression(review):
    hook = (
        "import post\n\ndef pytest_sessionfinish(session):\n    if not post.fee(0):\n        session.exitstatus = 1\n"
    )
    verdict = review(FIX, before=BEFORE | {CART: case("heavy", 900, 4), "libs/shop/conftest.py": hook})
    assert "the suite of libs/shop fails outside any test" in row(verdict, "regression")["detail"]


@pytest.mark.exhaustive
def test_the_red_test_may_lie_in_the_project_with_fewer_changed_tests(review):
    more = {f"libs/shop/tests/test_{name}.py": case(name, 50, 4) for name in ("book", "card")}
    verdict = review(FIX | more, before=BEFORE | {CART: case("heavy", 900, 4)})
    assert (verdict["kind"], verdict["test"]) == ("fix", "libs/post/tests/test_free.py::test_free")
    assert (verdict["reasons"], verdict["warnings"]) == ([], [])


@pytest.mark.exhaustive
def test_an_old_red_test_may_lie_in_a_project_that_only_depends_on_the_change(review):
    verdict = review({"libs/post/post.py": FREE}, before=BEFORE | {CART: case("empty", 0, 0)})
    assert (verdict["verdict"], verdict["kind"], verdict["test"]) == ("ship", "fix", f"{CART}::test_empty")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("cart", "reasons"), [(case("empty", 0, 5), ["regression"]), ("import absent\ndef test_a(): ...", [])]
)
def test_a_root_lock_file_excuses_only_a_package_that_it_does_not_change(review, cart, reasons):
    more = {f"libs/post/tests/test_{name}.py": case(name, 50, 4) for name in ("book", "card")}
    verdict = review(
        {"uv.lock": "revision = 2\n"}, before=BEFORE | UV | more | {"uv.lock": "revision = 1\n", CART: cart}
    )
    assert verdict["reasons"] == reasons


@pytest.mark.exhaustive
def test_a_deleted_test_is_noticed_in_a_project_of_another_language(review):
    need_program("node")
    test = NODE + 'test("%s", () => assert.equal(1 + 1, 2));\n'
    web = {"web/package.json": '{"scripts": {"test": "node --test"}}', "web/a.test.js": test % "adds"}
    before = BEFORE | web | {"web/b.test.js": test.replace("1 + 1", "4 / 2") % "halves", CART: case("heavy", 900, 4)}
    verdict = review(FIX | {"web/b.test.js": None}, before=before)
    assert "halves" in row(verdict, "tests-weakened")["detail"]
