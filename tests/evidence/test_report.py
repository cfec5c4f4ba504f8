"""`spike report`: the page and the Markdown of a bundle."""

import base64
import os
import pty
from contextlib import suppress

import pytest
from playwright.sync_api import sync_playwright
from support import FIXED, REPO, need_program

HOSTILE = "<script>document.title='run'</script><img src=x onerror=alert(1)> `a` | @all"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def test_the_bundled_page_is_what_report_renders_again(shipped):
    assert shipped.spike("report", shipped.bundle, code=0).stdout == (shipped.bundle / "report.html").read_text()


def test_a_terminal_gets_the_verdict_and_not_the_page(project):
    ours, theirs = pty.openpty()
    sample = REPO / "evidence-samples/kill-test-aware"
    with open(ours, "rb", buffering=0) as terminal:
        spike = project.spawn("report", sample, stdout=theirs)
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # once the other side has closed
            while more := terminal.read(4096):
                shown += more
    spike.communicate()
    assert spike.returncode == 0
    assert b"Killed because the code behaves differently under test" in shown and b"<html" not in shown


def test_markdown_leads_with_the_verdict(project):
    markdown = project.spike("report", REPO / "evidence-samples/kill-test-aware", "--markdown", code=0).stdout
    assert markdown.startswith("## KILL: `empty bytes -> None, not ValueError`\n")
    assert "**kill: test-aware** `parser_lib.py:" in markdown
    assert " +            return None\n" in markdown


def test_the_reasons_come_first_everywhere(project):
    sample = REPO / "evidence-samples/kill-test-edited"
    for command in (("report", "--markdown"), ("tag", "--dry-run"), ("replay", "--no-run")):
        lines = [line for line in project.spike(*command, sample).stdout.splitlines() if line.strip()]
        assert any("Killed because the test itself was edited" in line for line in lines[:3]), lines


def test_markdown_shows_the_output_of_a_failing_test_unless_the_test_is_hidden(project):
    broken = project.spike("report", REPO / "evidence-samples/kill-regression", "--markdown", code=0).stdout
    assert "=== FAILURES ===" in broken
    hidden = REPO / "evidence-samples/kill-holdout-failed"
    assert "=== FAILURES ===" not in project.spike("report", hidden, "--markdown", code=0).stdout
    assert "=== FAILURES ===" in project.spike("report", hidden, code=0).stdout


def attributes(page, selector, name):
    """List the value of an attribute for each element that the selector finds."""
    return [element.get_attribute(name) for element in page.locator(selector).all()]


@pytest.mark.slow
def test_the_page_in_a_browser(project):
    chromium = need_program("chromium")
    project.write("shot.png", base64.b64decode(PIXEL))
    project.start("-H", HOSTILE, "--check", 'cp shot.png "$SPIKE_ARTIFACTS"', "--mutants", "20")
    project.verify()
    project.verify("echo", HOSTILE)
    project.edit(f"{FIXED}\n\ndef unused():\n    return [1, {HOSTILE!r}]\n")
    bundle = project.ships()["evidence"]
    project.spike("replay", bundle, "--no-run", code=0)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 700})
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        report = f"file://{bundle}/report.html"
        page.goto(report)
        assert (page.inner_text("#verdict"), page.inner_text("h1")) == ("SHIP", HOSTILE)
        assert "no other test broke; 1 warning to read." in page.inner_text("#why")
        assert page.locator("script, img[onerror]").count() == 0
        assert [url for url in requested if not url.startswith("data:")] == [report]
        assert page.evaluate("document.querySelector('figure img').naturalWidth") == 1
        assert attributes(page, "h2[id]", "id") == ["claim", "change", "loop", "checked"]
        assert 'assert cents("") == 0' in page.inner_text(".claim")
        assert "ValueError" in page.inner_text(".claim")
        assert "".join(page.locator(".diff").all_text_contents()).count("def cents(text)") == 1
        assert HOSTILE in page.inner_text("tr.unexecuted")
        assert page.locator("tr.unexecuted + tr .notice .now").first.inner_text().startswith("return ")
        assert attributes(page, "line.step", "class") == ["step red", "step none", "step green"]

        assert not page.is_visible("#step-3")
        assert not page.is_visible("#held li")
        page.focus("#held summary")
        page.keyboard.press("Enter")
        assert "The test passes: passed 1 of 1 run" in page.inner_text("#held")
        for target in attributes(page, "a[href]", "href"):
            page.locator(f"a[href='{target}']").first.dispatch_event("click")
            page.wait_for_selector(target, state="visible", timeout=5000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2
        browser.close()
