"""The pages as their readers meet them: on a phone 390 pixels wide, and with a keyboard alone."""

import re
import shutil
from contextlib import closing

import pytest
from countering import BROKE, file_of, given, propose, review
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
def browser():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=need_program("chromium"))
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    with closing(browser.new_page(viewport={"width": WIDTH, "height": 800})) as opened:
        yield opened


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


def tab_to(page, selector):
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.locator(selector).first.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {selector}")


def press(page, selector):
    tab_to(page, selector)
    page.keyboard.press("Enter")
    page.wait_for_load_state()


def copied(page, selector):
    """Tab to it, select all, copy, and give what is then pasted in another tab."""
    tab_to(page, selector)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("ControlOrMeta+c")
    with closing(page.context.browser.new_page()) as editor:
        editor.set_content("<textarea></textarea>")
        editor.press("textarea", "ControlOrMeta+v")
        return editor.input_value("textarea")


def colour_of(locator):
    """Name the hue of an element's background, if that is red or green."""
    background = locator.evaluate("element => getComputedStyle(element).backgroundColor")
    red, green, blue = map(float, re.findall(r"[\d.]+", background)[:3])
    if red > max(green, blue) + 8:
        return "red"
    return "green" if green > max(red, blue) + 8 else None


def results_in(example):
    """Map each label of an example to its value and its colour."""
    return {
        result.locator(".label").inner_text(): (result.locator("code").inner_text(), colour_of(result))
        for result in example.locator(".result").all()
    }


def test_each_sample_fits_and_says_what_a_replay_does(page, project):
    for sample in (REPO / "evidence-samples").glob("*/verdict.txt"):
        show_sample(page, project, sample.parent.name)
        assert page.inner_text("#verdict") == sample.read_text().strip().upper()
        said = page.inner_text("#replay")
        is_a_review = sample.parent.name == "ship-review"
        assert page.input_value("#replay .copy").startswith("spike replay .")
        assert ("--pin" in page.input_value("#replay .copy")) == ("Pin" in page.inner_text(".record")) != is_a_review
        assert "ask for that if you have only the page" in said
        assert page.locator("#closed").count() == sample.parent.name.startswith("kill")
        assert "runs the code" in said
        assert "signature" in said


def test_a_late_fix_leads_with_the_clock_and_has_one_next_step(page, project):
    show_sample(page, project, "kill-overtime")
    assert page.inner_text("#why") == "Killed because the time ran out."
    (step,) = page.locator(".next").all_inner_texts()
    assert re.search(r"spike review [0-9a-f]{10} --test tests/\S+ ", step)
    lines = page.locator(".next .option").evaluate_all("all => all.map(option => option.getClientRects().length)")
    assert set(lines) == {1}
    assert "needs a new spike" in page.inner_text("#closed")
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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_only_right_is_green_and_only_wrong_is_red_and_each_result_has_its_label(page, project, scheme):
    test = PINNED.replace('cents("") == 0', '[cents("1.5"), cents("")] == [150, 0]')
    (project.root / TEST_FILE).unlink()
    project.commit()
    reference = project.write("../reference.patch", project.diff_of({"prices.py": FIXED}))
    project.write("prices.py", FIXED.replace("float(text or 0)", "max(0, min(float(text or 0), 1.5))"))
    project.write(TEST_FILE, test)
    project.json("review", "HEAD", "--repeat", "1", "--nearby", "20", "--reference", reference, "--out", "../out")
    show(page, project.folder / "out/report.html")
    page.emulate_media(color_scheme=scheme)

    broken = results_in(page.locator("#reference .example", has_text="breaks what worked").first)
    right = broken["On the base"][0]
    assert (broken["On the base"], broken["With the reference"]) == ((right, None), (right, "green"))
    assert broken["With the change"][0] != right and broken["With the change"][1] == "red"
    unjudged = results_in(page.locator("#behaviour .example").first)
    assert {label: colour for label, (_, colour) in unjudged.items()} == {"On the base": None, "With the change": None}
    old_and_new = page.locator(".diff .added, .diff .removed, #strength .result").all()
    assert len(old_and_new) > 2 and {colour_of(each) for each in old_and_new} == {None}


def test_an_example_a_counter_test_and_the_replay_are_copied_by_keyboard(page, project):
    propose(project, FIXED.replace("float(text or 0)", "max(0, min(float(text or 0), 9))"))
    project.write(TEST_FILE, PINNED.replace('"") == 0', '"12") == 900'))
    project.git("commit", "-qa", "--amend", "--no-edit")
    verdict = review(project, "--nearby", "20", *given(project, file_of(BROKE)))
    show(page, project.bundle / "report.html")
    assert copied(page, "#counter-tests .copy") == verdict["counter_tests"]["failing"][0]["code"]
    press(page, "#behaviour summary")
    example = verdict["behaviour"]["examples"][0]
    assert copied(page, "#behaviour .copy") == example["code"] != ""
    assert copied(page, "#replay .copy") == "spike replay ."
    show(page)


def test_two_spaces_in_a_failure_stay_two_everywhere(page, project):
    project.write("names.py", "def name():\n    return 'a b'\n")
    project.write("tests/test_names.py", "from names import name\n\n\ndef test_name():\n    assert name() == 'a b'\n")
    propose(project, FIXED)
    project.write("names.py", "def name():\n    return 'a  b'\n")
    project.git("commit", "-qa", "--amend", "--no-edit")
    terminal = project.spike("review", "HEAD~1", "--repeat", "1", "--out", "../out", code=1).stdout
    show(page, project.folder / "out/report.html")
    markdown = project.spike("report", "../out", "--markdown", code=0).stdout
    for shown in (terminal, markdown, page.inner_text(".finding.kill .detail")):
        assert "assert 'a  b' == 'a b'" in shown


@pytest.mark.parametrize("width", [WIDTH, 1100])
def test_code_in_a_rules_sentence_stays_in_its_place(page, project, width):
    show_sample(page, project, "ship")
    page.set_viewport_size({"width": width, "height": 800})
    press(page, "#held summary")
    rule = page.locator("[data-rule=selector-changed]")
    assert rule.inner_text().startswith("The last spike verify did not leave")
    assert rule.locator("code").first.bounding_box()["x"] < rule.bounding_box()["x"] + 120


def test_a_review_with_no_test_speaks_of_none(page, project):
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write("prices.py", "def cents(text):\n    euros = float(text)\n    return round(euros * 100)\n")
    verdict = project.json("review", "HEAD", "--nearby", "20", "--out", "../out")
    assert verdict["kind"] == "refactor"
    show(page, project.folder / "out/report.html")
    assert page.inner_text("#behaviour").startswith("None of ")
    markdown = project.spike("report", "../out", "--markdown", code=0).stdout
    comment = project.spike("tag", "../out", "--dry-run", code=0).stdout.rstrip().rpartition("\n")[0]  # less its marker
    for shown in (page.inner_text("body"), markdown, comment):
        assert [said for said in (verdict["pin"][:16], "Test:", "test's own input") if said in shown] == []


def test_an_evals_page_says_who_is_ahead_and_leads_to_each_trial_and_back(page, project):
    folder = project.folder / "suite"
    shutil.copytree(REPO / "templates/eval-example", folder)
    agents, _, slugs = (folder / "suite.toml").read_text().replace("trials = 2", "nearby = 0").split("[[cases]]")
    broken = slugs.replace('id = "slugs"', 'id = "broken"\nsetup = "echo no compiler; exit 3"')
    unread = re.sub(r"repo = .*", 'repo = "gone"', slugs.replace('id = "slugs"', 'id = "unread"'))
    (folder / "suite.toml").write_text("[[cases]]".join([agents, slugs, broken, unread]))
    project.spike("eval", "suite.toml", "--out", "out", cwd=folder, code=69)
    show(page, folder / "out/report.html")
    assert page.inner_text("#ahead").startswith(
        "careful is ahead of hasty, with 100% of trials shipped against 0%. The"
    )
    assert "may be chance" in page.inner_text("#ahead")
    assert "21% to 100%" in page.inner_text("#agents")
    assert all(term in page.inner_text("#terms") for term in ("pass@k is", "pass^k is", "is saturated if"))
    labels = page.locator("#grid td").evaluate_all(TEXT_BEFORE_EACH)
    assert labels == ['"careful"', '"hasty"'] * 3
    assert page.inner_text(".cause").endswith("1 of 1")
    assert page.get_attribute(".cause rect", "width") == "100.0%"
    for case, said in (("slugs", "Trial 1 of hasty on slugs"), ("broken", "no compiler"), ("unread", "gone")):
        with page.expect_navigation():
            press(page, f"#grid a[aria-label*='hasty on {case}']")
        show(page)
        assert said in page.inner_text("body")
        with page.expect_navigation():
            press(page, "#trial a")
        assert page.url == (folder / "out/report.html").as_uri()
