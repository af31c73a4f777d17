"""The visits screen, on a box with a token whose time zone is not the browser's."""

import csv
import os
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from unittest import mock

import cv2
import pytest
from playwright.sync_api import expect

from foveate import paths
from foveate.clips import files
from foveate.visits.store import VisitStore
from support.console import daemon_with_console
from support.page import desk, leave, new_tab, phone, tab_to, violations
from support.video import card, write_clip
from support.visits import visit
from support.waiting import wait_for

TOKEN = "correct-horse-battery"
ODD = '<img src=x onerror="alert(1)"> & a/b #1'
OFFSET_H = (18 - datetime.now(UTC).hour + 11) % 24 - 11
"""It is early evening on the box, so no test runs into its midnight."""
MIDNIGHT = datetime.now(timezone(timedelta(hours=OFFSET_H))).replace(
    hour=0, minute=0, second=0, microsecond=0
)
CARDS, TIMES = "#visits-days a", "#visits-days a b"


def at(hours, camera="door", **zones):
    return visit(MIDNIGHT.timestamp() + hours * 3600, 20, camera, **zones)


FILMED, CONVERTED = at(14.25, **{ODD: 4.0}), at(15.5, "yard")
VISITS = [at(13.9), FILMED, CONVERTED, at(16.1), at(-1), at(5), *(at(-40 + n / 10) for n in range(100))]


def store_files(state_dir):
    files.make_folder(pictures := files.pictures_folder(state_dir, "door"))
    cv2.imwrite(str(pictures / f"{FILMED.id}.jpg"), card(1))
    for each, part, codec, seconds in (
        (FILMED, 1, "libx264", 100),
        (FILMED, 2, "libx264", 200),
        (CONVERTED, 1, "mpeg4", 200),
    ):
        files.make_folder(folder := files.clips_folder(state_dir, each.sender))
        write_clip(files.part_path(folder, each.id, part), seconds, codec, fps=1)


@pytest.fixture(scope="module")
def console(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    write_clip(folder / "wall.mp4", fps=2)
    cameras = (f"[cameras.{name}]\nsource = 'wall.mp4'\nloop = true\n" for name in ("door", "yard"))
    (config := folder / "foveate.toml").write_text(f"[console]\ntoken = '{TOKEN}'\n{''.join(cameras)}")
    with (
        mock.patch.dict(os.environ, TZ=f"BOX{-OFFSET_H:+d}"),
        daemon_with_console("run", config, token=TOKEN) as console,
    ):
        with closing(VisitStore(paths.state_dir(), "door")) as store:
            store.write(VISITS)
        store_files(paths.state_dir())
        yield console


@pytest.fixture(scope="module")
def tab(browser):
    with new_tab(browser, desk() | {"timezone_id": "Asia/Kathmandu"}) as tab:
        tab.add_init_script(f"localStorage.setItem('token', '{TOKEN}')")
        yield tab


@pytest.fixture
def page(console, tab):
    tab.goto(f"{console.url}#door/visits")
    expect(tab.locator(CARDS)).to_have_count(48)
    yield tab
    leave(console, tab)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def seek(page, to_s, of_s):
    """Returns when a clip of that length plays on from there."""
    video = page.locator("video")
    wait_for(lambda: video.evaluate("(v, s) => Math.abs(v.duration - s) < 2", of_s), f"a clip of {of_s} s")
    video.evaluate("(v, s) => (v.currentTime = s)", to_s)
    wait_for(lambda: video.evaluate("(v, s) => v.videoWidth && v.currentTime > s", to_s), "playing")


def test_three_presses_tell_who_came_between_two_and_four_and_the_address_keeps_it(console, tab):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(console.url)
    wait_for(lambda: tab.title() and sum("api/status" in url for url in asked) > 2, "some polls")
    assert not [url for url in asked if "api/visits" in url]
    tab.get_by_role("link", name="Visits").click()
    press(tab, "14 o'clock"), press(tab, "16 o'clock")
    expect(tab.locator(TIMES)).to_have_text(["15:30:00", "14:15:00"])
    tab.reload()
    expect(tab.locator(TIMES)).to_have_text(["15:30:00", "14:15:00"])
    expect(tab.locator("#visits-summary")).to_contain_text("2 visits from")
    expect(tab.locator("#visits-days h2")).to_contain_text(f"UTC{OFFSET_H:+03d}:00".replace("-", "−"))
    with tab.expect_download() as download:
        press(tab, "Download CSV")
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["visit"] for row in rows] == [FILMED.id, CONVERTED.id]


def test_an_hour_that_is_yet_to_come_is_last_nights(page):
    press(page, "22 o'clock"), press(page, "06 o'clock")
    expect(page.locator(TIMES)).to_have_text(["05:00:00", "23:00:00"])


def test_camera_and_zone_narrow_the_list_and_names_stay_text(page):
    page.select_option("#visits-zone", ODD)
    expect(page.locator(TIMES)).to_have_text(["14:15:00"])
    expect(page.locator(CARDS)).to_contain_text(ODD)
    page.click("#cameras [value=yard]")
    expect(page.locator("#visits-summary")).to_have_text(f"No visits at yard in “{ODD}”")
    expect(page.locator("#visits-advice")).to_contain_text("add pictures.save = true")
    page.select_option("#visits-zone", "")
    expect(page.locator(TIMES)).to_have_text(["15:30:00"])


def test_pages_hold_each_visit_once(page):
    newest_first = sorted((each.id for each in VISITS), reverse=True)
    for link, first in ("older", 48), ("older", 96), ("newer", 48), ("newer", 0):
        page.click(f"#visits-{link}")
        expect(page.locator(CARDS).first).to_have_attribute("data-visit", newest_first[first])
        shown = page.locator(CARDS).evaluate_all("(cards) => cards.map((card) => card.dataset.visit)")
        assert shown == newest_first[first : first + 48]


def test_a_wrong_address_is_explained(console, page):
    page.goto(f"{console.url}#door/visits/since=soon&visit=nobody")
    expect(page.locator("#visits-summary")).to_contain_text("`since` must be a time")
    expect(page.locator("#visit-note")).to_contain_text("no such visit")


def test_by_keyboard_a_clip_plays_seeks_and_goes_on_in_its_next_part(console, page):
    card = f"[data-visit='{FILMED.id}']"
    wait_for(lambda: page.locator(f"{card} img").evaluate("(image) => image.naturalWidth"), "the picture")
    assert console.get(f"/api/cameras/door/visits/{FILMED.id}/picture.jpg", Authorization=None).status == 401
    tab_to(page, card)
    page.keyboard.press("Enter")
    seek(page, 30, of_s=100)
    page.locator("video").evaluate("(video) => (video.currentTime = 99.8)")
    seek(page, 50, of_s=200)
    expect(page.locator("#visit-pieces option:checked")).to_have_text("Part 2")
    assert not violations(page)
    page.keyboard.press("Escape")
    expect(page.locator(card)).to_be_focused()
    assert not page.get_attribute("video", "src")


def test_on_a_phone_a_converted_clip_plays_in_stretches(console, browser):
    with new_tab(browser, phone(320, 568)) as page:
        page.add_init_script(f"localStorage.setItem('token', '{TOKEN}')")
        page.goto(f"{console.url}#door/visits/camera=yard")
        expect(page.locator(CARDS)).to_have_count(1)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.tap(CARDS)
        seek(page, 10, of_s=120)
        page.select_option("#visit-pieces", label="From 2:00")
        seek(page, 10, of_s=80)


def test_a_visit_under_way_appears_by_itself_and_then_ends(page):
    """It comes last, as it adds a visit."""
    start_s = time.time() - 5
    with closing(VisitStore(paths.state_dir(), "gate")) as store:
        store.write([visit(start_s, 5, "gate", phase="started")])
        expect(page.locator(CARDS).first).to_contain_text("Here now")
        store.write([visit(start_s, 7, "gate")])
        expect(page.locator(f"{CARDS} b + span").first).to_have_text("7 s")
