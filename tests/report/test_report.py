import base64

import pytest
from playwright.sync_api import sync_playwright
from support import FIXED, REPO, need_program

HOSTILE = "<script>document.title='run'</script><img src=x onerror=alert(1)> `a` | @all"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def test_the_bundled_page_is_what_report_renders_again(shipped):
    assert shipped.spike("report", shipped.bundle, code=0).stdout == (shipped.bundle / "report.html").read_text()


def test_markdown_leads_with_the_verdict(project):
    markdown = project.spike("report", REPO / "evidence-samples/kill-test-aware", "--markdown", code=0).stdout
    assert markdown.startswith("## KILL: `empty bytes -> None, not ValueError`\n")
    assert "**kill: test-aware** `parser_lib.py:" in markdown
    assert " +            return None\n" in markdown


@pytest.mark.slow
def test_the_page_in_a_browser(project):
    chromium = need_program("chromium")
    project.write("shot.png", base64.b64decode(PIXEL))
    project.start("-H", HOSTILE, "--check", 'cp shot.png "$SPIKE_ARTIFACTS"')
    project.verify()
    project.verify("echo", HOSTILE)
    project.edit(f"{FIXED}\n\ndef unused():\n    return {HOSTILE!r}\n")
    report = f"file://{project.ships()['evidence']}/report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, requested = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(report)
        assert (page.inner_text("#verdict"), page.inner_text("h1")) == ("SHIP", HOSTILE)
        assert page.locator("script, img[onerror]").count() == 0
        assert [url for url in requested if not url.startswith("data:")] == [report]
        assert page.evaluate("document.querySelector('figure img').naturalWidth") == 1
        assert page.locator("line.step").evaluate_all("all => all.map(one => one.classList[1])") == [
            "red",
            "none",
            "green",
        ]
        assert HOSTILE in page.inner_text("tr.unexecuted")
        assert not page.is_visible("#step-3 .diff")
        page.click("#step-3 summary")
        assert "float(text or 0)" in page.inner_text("#step-3 .diff")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2
        browser.close()
