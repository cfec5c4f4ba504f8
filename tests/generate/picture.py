"""`make picture`: the README's picture, from the sample review."""

import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from support import REPO, SPIKE, need_program

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        report = Path(scratch, "report.html")
        report.write_bytes(subprocess.check_output([SPIKE, "report", REPO / "evidence-samples/ship-review"]))
        browser = playwright.chromium.launch(executable_path=need_program("chromium"))
        page = browser.new_page(viewport={"width": 860, "height": 600}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        clip = {"x": 0, "y": 0, "width": 860, "height": page.locator("#checked").bounding_box()["y"] - 16}
        page.screenshot(path=REPO / "docs/report.png", full_page=True, clip=clip)
        browser.close()
