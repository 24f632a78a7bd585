"""Takes the manual's picture of a report, with the system's Chromium. After `make demo`:

.venv/bin/python scripts/report_picture.py build/demo/report.html docs/report.png
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

SCRUB = "slider => { slider.value = 0.78 * slider.max; slider.dispatchEvent(new Event('input')); }"


def screenshot(report: Path, chromium: str) -> bytes:
    """The page down to the end of the learning curve and the replay."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(
            viewport={"width": 1200, "height": 900},
            device_scale_factor=1.2,
            color_scheme="dark",
            reduced_motion="reduce",
        )
        page.goto(report.resolve().as_uri())
        page.get_by_label("Metric").select_option("Training return")
        page.get_by_role("slider").evaluate(SCRUB)
        bottom = page.locator(".pair").evaluate("pair => pair.getBoundingClientRect().bottom")
        return page.screenshot(clip={"x": 0, "y": 0, "width": 1200, "height": bottom + 15})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--chromium", default=shutil.which("chromium"), help="the browser's path")
    arguments = parser.parse_args()
    if not arguments.chromium:
        parser.error("there is no chromium on the path; name a browser with --chromium")
    arguments.picture.write_bytes(screenshot(arguments.report, arguments.chromium))


if __name__ == "__main__":
    main()
