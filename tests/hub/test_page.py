"""The page, in real Chromium at a phone's size."""

import time

import pytest
from playwright.sync_api import expect

from tests.helpers import DEADLINE, sound, wait_until, write_audio
from tests.tools.hubs import CHROMIUM, chromium, free_port, hub, player

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs chromium")]
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=1000 * DEADLINE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(1000 * DEADLINE)
        page, errors, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
        assert not errors
        assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in urls)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_now_follows_a_duet_and_survives_the_hubs_restart(page, tmp_path):
    with player(MARKUP * 5, ["bass", MARKUP, "other"]) as daemon:
        options = [daemon.endpoint, "--http", f"127.0.0.1:{free_port()}"]
        with hub(tmp_path, *options) as running:
            page.goto(running.url)
            expect(page.locator(".source h2")).to_have_text(MARKUP * 5)
            daemon.start("bass")
            daemon.start(MARKUP)
            daemon.hear({"bass": 0.8, MARKUP: 0.6})
            expect(page.locator(".playing .class")).to_have_text(["bass", MARKUP])
            expect(page.locator(".lanes .figure")).to_have_text(["80%", "60%"])
            expect(page.locator(".level")).to_have_text("-27 dBFS")
        expect(page.get_by_role("alert")).to_contain_text("The hub does not answer")
        daemon.fields = {"state": "no_device", "reason": "it was unplugged"}
        with hub(tmp_path, *options):
            expect(page.locator(".source .notice")).to_contain_text("It was unplugged.")
            expect(page.locator("#link")).to_have_text("Live")


def test_of_many_classes_those_heard_are_shown_first(page, tmp_path):
    labels = [f"bird {number}" for number in range(256)]
    with player("wood", labels) as daemon, hub(tmp_path, daemon.endpoint) as running:
        daemon.await_hub()
        daemon.hear({"bird 200": 0.9})
        page.goto(running.url)
        expect(page.locator(".lanes .class")).to_have_text(["bird 200"])
        page.get_by_role("button", name="Show all 256 classes").click()
        expect(page.locator(".lanes .class")).to_have_count(256)


def test_empty_views_say_what_to_do(page, tmp_path):
    with hub(tmp_path, f"ipc://{tmp_path}/absent") as running:
        page.goto(running.url)
        expect(page.get_by_role("alert")).to_contain_text("Nothing is publishing at ipc://")
        for view in ("Now", "History", "Review"):
            page.get_by_role("link", name=view).click()
            expect(page.locator(f"#{view.lower()} .empty")).to_contain_text("dlsm-live run")


def test_history_and_review_by_keyboard(page, tmp_path, zone):
    zone(f"NOON{(time.gmtime().tm_hour - 12):+d}")  # Far from midnight.
    clips = tmp_path / "clips"
    write_audio(clips / "a #1.wav", sound("flute", 1.0))
    with (
        player(MARKUP, ["bass", MARKUP, "other"]) as daemon,
        hub(tmp_path, daemon.endpoint, "--clips", clips) as running,
    ):
        daemon.await_hub()
        daemon.start(MARKUP)
        daemon.end(MARKUP, 42.0, clip="a #1.wav")
        wait_until(running.events)
        page.goto(running.url)
        page.get_by_role("link", name="History").press("Enter")
        expect(page.locator(".timeline > :is(.class, .figure)")).to_have_text([MARKUP, "42 s"])
        with page.expect_download() as download:
            page.get_by_role("link", name="All events, CSV").press("Enter")
        assert ",42.0" in download.value.path().read_text()
        page.get_by_role("button", name="The day before").press("Enter")
        expect(page.locator("#past")).to_contain_text("0 events · not listening")

        page.get_by_role("link", name="Review", exact=True).press("Enter")
        wait_until(lambda: page.locator("audio").evaluate("audio => audio.duration") == 1)
        page.get_by_role("button", name="False alarm").press("Enter")
        expect(page.locator("#command")).to_be_visible()
        assert (clips / "marked/other/a #1.wav").exists()
        for keys, label in ((["Enter"], "bass"), (["Tab"] * 3 + list("pot") + ["Enter"], "pot")):
            page.get_by_role("button", name="It was").press("Enter")
            for key in keys:
                page.keyboard.press(key)
            expect(page.locator(".outcome")).to_have_text(f"Kept as an example of {label}.")
            assert [path.name for path in (clips / "marked").iterdir()] == [label]
