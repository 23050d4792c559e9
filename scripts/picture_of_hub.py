"""Photograph the page of a real `dlsm-live demo --web`, for the README. Needs Chromium.

Run: python scripts/picture_of_hub.py
"""

import io
import shutil
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import Page, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "hub.png"
WIDTH, HEIGHT, SCALE, BORDER = 380, 540, 1.5, 8
PLAYING_SECONDS = 50  # With the waits, this fills the last minute.


def photograph(page: Page, url: str) -> list[Image.Image]:
    def take() -> Image.Image:
        page.wait_for_timeout(700)
        return Image.open(io.BytesIO(page.screenshot()))

    page.emulate_media(color_scheme="dark")
    page.goto(url)
    page.wait_for_selector(".playing .class", timeout=0)
    time.sleep(PLAYING_SECONDS)
    now, playing = None, page.locator(".playing .class")
    while not (now and playing.count()):  # A slow picture may have missed the event.
        playing.first.wait_for(state="detached")
        playing.first.wait_for()
        now = take()
    page.emulate_media(color_scheme="light")
    page.get_by_role("link", name="History").click()
    page.get_by_role("button", name="Zoom in").click()
    page.mouse.move(0, 0)
    history = take()
    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Right").first.click()
    return [now, history, take()]


def main() -> None:
    command = [sys.executable, "-m", "dlsm_live", "demo", "--web", "--http", "127.0.0.1:0"]
    demo = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            size = {"width": WIDTH, "height": HEIGHT}
            page = browser.new_page(viewport=size, device_scale_factor=SCALE)
            views = photograph(page, demo.stderr.readline().split()[-1])
    finally:
        demo.terminate()
        demo.wait()
    views = [ImageOps.expand(view, BORDER, "#8b93a1") for view in views]
    step = views[0].width - BORDER
    picture = Image.new("RGB", (step * len(views) + BORDER, views[0].height))
    for index, view in enumerate(views):
        picture.paste(view, (index * step, 0))
    picture.save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
