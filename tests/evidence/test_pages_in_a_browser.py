"""The pages as their readers meet them: on a phone 390 pixels wide, and with a keyboard alone."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import BUGGY, FIXED, IMPORT, PINNED, REPO, TEST_FILE, need_program

from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.pages import html_report
from spike.judge.judge import judge

pytestmark = pytest.mark.slow
WIDTH = 390
# Text that lies beyond the screen's edge, other than code, which may scroll in its own box.
CUT_OFF = f"""[...document.querySelectorAll("p, li, td, th, summary, a, h1, h2")]
    .filter(element => !element.closest(".diff") && element.checkVisibility())
    .filter(element => element.getBoundingClientRect().right > {WIDTH})
    .map(element => element.textContent)"""
TEXT_BEFORE_EACH = "elements => elements.map(element => getComputedStyle(element, ':before').content)"


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need_program("chromium"))
        yield browser.new_page(viewport={"width": WIDTH, "height": 800})
        browser.close()


def show(page, path=None):
    """Open the file, or stay on the page that is open, and check that it fits the screen."""
    if path:
        page.goto(path.as_uri())
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH


def show_sample(page, project, name):
    """Draw a released bundle with this code, and open the page."""
    drawn = project.spike("report", REPO / "evidence-samples" / name, code=0).stdout
    show(page, project.write(f"../{name}.html", drawn))


def press(page, selector):
    """Tab to it, and press Enter."""
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.locator(selector).first.evaluate("element => element === document.activeElement"):
            page.keyboard.press("Enter")
            return page.wait_for_load_state()
    pytest.fail(f"Tab never reaches {selector}")


def test_each_sample_fits_and_says_what_a_replay_does(page, project):
    for sample in (REPO / "evidence-samples").glob("*/verdict.txt"):
        show_sample(page, project, sample.parent.name)
        assert page.inner_text("#verdict") == sample.read_text().strip().upper()
        said = page.inner_text("#replay")
        assert "spike replay . --pin" in said
        assert "runs the code" in said
        assert "signature" in said


def test_a_late_fix_leads_with_the_clock_and_has_one_next_step(page, project):
    show_sample(page, project, "kill-overtime")
    assert page.inner_text("#why") == "Killed because the time ran out."
    (step,) = page.locator(".next").all_inner_texts()
    assert "spike review" in step
    assert "the files are the same" not in page.inner_text("header")
    press(page, ".following > summary")
    assert "the files are the same as at start" in page.inner_text("header")
    show(page)


def test_no_rule_on_the_code_is_ticked_when_nothing_changed(page, project):
    evidence = Evidence(REPO / "evidence-samples/kill-overtime")
    evidence.verdict = judge(evidence.facts)  # by today's rules, since the sample keeps the rows of its own release
    show(page, project.write("../report.html", html_report(evidence)))
    press(page, "#held summary")
    assert "nothing changed" not in " ".join(page.locator("#held .clear").all_inner_texts())
    show(page)


def test_a_kill_shows_the_traceback_of_the_test_that_failed(page, project):
    for name, line in (("kill-regression", "where None = parse_bytes("), ("kill-holdout-failed", "bytearray()")):
        show_sample(page, project, name)
        assert line in page.inner_text(".failure pre")


def test_every_broken_test_is_named_and_each_rewritten_one_has_its_diff(page, project):
    def tests(blank):
        whole = "".join(f"def test_{euros}():\n    assert cents('{euros}') == {euros}00\n\n\n" for euros in range(1, 9))
        return f"{IMPORT}{whole}def test_blank():\n    price = cents(' ')\n    assert price == {blank}\n"

    project.write("prices.py", BUGGY.replace("    return", "    if text == ' ':\n        return 7\n    return"))
    project.write("tests/test_prices.py", tests(7))
    project.commit()
    project.write("prices.py", "def cents(text):\n    return len(text.strip())\n")
    project.write("tests/test_prices.py", tests(0))
    project.json("review", "HEAD", "--repeat", "1", "--mutants", "0", "--out", "../out", code=1)
    show(page, project.folder / "out/report.html")
    broken = page.locator(".finding.kill").first.locator(".detail").all_inner_texts()
    assert [said.split()[0] for said in broken] == [f"tests/test_prices.py::test_{euros}" for euros in range(1, 9)]
    rewritten = page.locator(".finding.warning .detail", has_text="test_blank")
    assert rewritten.locator("code").all_inner_texts() == ["assert price == 7", "assert price == 0"]
    press(page, ".finding.warning .detail a")
    line = page.locator("tr:target")
    assert "assert price == 0" in line.inner_text()
    assert 0 <= line.bounding_box()["y"] < 800
    assert "clock" not in page.content()
    assert page.locator("[data-rule=overtime]").count() == 0
    project.spike("replay", "../out", "--no-run", code=1)


def test_a_ship_says_what_it_does_not_vouch_for_and_marks_each_mutant(page, project):
    show_sample(page, project, "ship-review")
    assert "the tests also pass on 2 wrong versions of the change" in page.inner_text("#why")
    assert page.locator(".notice mark").all_inner_texts() == [">=", ">", "100", "101"]
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write("prices.py", FIXED.replace("float(text or 0)", "min(float(text or 0), 9)"))
    project.write(TEST_FILE, PINNED.replace('"") == 0', '"12") == 900'))
    verdict = project.json("review", "HEAD", "--nearby", "20", "--mutants", "0", "--out", "../out")
    changed = verdict["behaviour"]["changed"]
    show(page, project.folder / "out/report.html")
    assert changed > 1
    assert f"{changed} other inputs now give a different result" in page.inner_text("#why")


def test_an_evals_page_says_who_is_ahead_and_leads_to_each_trial_and_back(page, project):
    folder = project.folder / "suite"
    shutil.copytree(REPO / "templates/eval-example", folder)
    agents, _, slugs = (folder / "suite.toml").read_text().replace("trials = 2", "nearby = 0").split("[[cases]]")
    broken = slugs.replace('id = "slugs"', 'id = "broken"\nsetup = "echo no compiler; exit 3"')
    (folder / "suite.toml").write_text("[[cases]]".join([agents, slugs, broken]))
    project.spike("eval", "suite.toml", "--out", "out", cwd=folder, code=69)
    show(page, folder / "out/report.html")
    assert page.inner_text("#ahead").startswith(
        "careful is ahead of hasty, with 100% of trials shipped against 0%. The"
    )
    assert "may be chance" in page.inner_text("#ahead")
    assert "21% to 100%" in page.inner_text("#agents")
    assert all(term in page.inner_text("#terms") for term in ("pass@k is", "pass^k is", "is saturated if"))
    labels = page.locator("#grid td").evaluate_all(TEXT_BEFORE_EACH)
    assert labels == ['"careful"', '"hasty"'] * 2
    for mark, said in (("kill", "Trial 1 of hasty on slugs"), ("error", "no compiler")):
        with page.expect_navigation():
            press(page, f"#grid .trial.{mark}")
        show(page)
        assert said in page.inner_text("body")
        with page.expect_navigation():
            press(page, "#trial a")
        assert page.url == (folder / "out/report.html").as_uri()
