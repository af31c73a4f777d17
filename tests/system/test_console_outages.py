"""What the console's page shows, and lets happen, when the network, the daemon or a camera fails.

The tests share one box and leave it ever more broken. The last one stops it.
"""

import os
import re
import signal
import time
from datetime import datetime, timedelta, timezone
from unittest import mock

import pytest
from playwright.sync_api import expect

from foveate.bus.messages import Event
from foveate.bus.requests import TOO_LATE
from support.console_box import console_box
from support.hanging_proxy import hanging_proxy
from support.page import comes_to, desk, leave, new_tab, sent, told, violations
from support.waiting import wait_for

TOKEN = "correct/horse+battery"
DOOR = "[cameras.door]\nsource = 'unix:///nonexistent/absent'\n"
BOX_ZONE = timezone(timedelta(hours=5, minutes=30))
PAST_DEADLINES_S = 2.2


@pytest.fixture(scope="module")
def box(browser, tmp_path_factory):
    with (
        mock.patch.dict("os.environ", TZ="BOX-5:30"),
        console_box(tmp_path_factory.mktemp("box"), DOOR, TOKEN) as box,
    ):
        yield box


@pytest.fixture(scope="module")
def tab(browser):
    with new_tab(browser, desk() | {"timezone_id": "America/Denver"}) as tab:
        yield tab


def sign_in(tab, url, token=TOKEN):
    tab.goto(url)
    tab.fill("#token", token)
    tab.keyboard.press("Enter")
    return tab


@pytest.fixture
def page(box, tab):
    expect(sign_in(tab, box.console.url).locator("#format")).to_be_visible()
    yield tab
    if box.daemon.process.poll() is None:
        leave(box.console, tab)


def choose(page, camera):
    page.click(f"#cameras [value={camera}]")
    expect(page).to_have_title(f"{camera} · Foveate")


def steered(box, since):
    """Whether anything was carried out before a pause that is sent now."""
    wait_for(lambda: box.console.post("/api/cameras/lobby/pause").status == 200, "the pause")
    box.daemon.wait(Event, lambda event: event.event == "paused", since)
    box.console.post("/api/cameras/lobby/resume")
    return box.daemon.seen(Event, lambda event: event.event in ("manual", "adjusted"), since)


def expect_stale(page):
    expect(page.locator("#mode")).to_have_text("Not connected")
    expect(page.locator("#summary")).to_have_text("Not connected")
    expect(page.locator("#notice")).to_contain_text("the daemon does not answer")
    expect(page.locator("#cameras canvas:not(.old)")).to_have_count(0)
    expect(page.locator("#workers")).not_to_contain_text(re.compile(r"\d"))
    colours = "(dots) => dots.map((dot) => getComputedStyle(dot, '::before').backgroundColor)"
    comes_to(lambda: len(set(page.locator(".dot").evaluate_all(colours))), 1)


def test_signing_in_and_out(box, tab):
    expect(sign_in(tab, box.console.url, "wrong").locator("#refused")).to_be_visible()
    assert violations(tab) == []
    tab.fill("#token", TOKEN)
    tab.keyboard.press("Enter")
    expect(tab.locator("#notices code")).to_have_text("foveate model fetch")
    tab.click("#sign-out")
    expect(tab.locator("#token")).to_be_visible()
    assert tab.evaluate("localStorage.getItem('token')") is None
    leave(box.console, tab)


def test_events_have_the_boxs_time_and_a_fault_from_its_start(box, page):
    choose(page, "door")
    expect(page.locator("#steering")).to_be_hidden()
    expect(page.locator("#notice")).to_contain_text("absent")
    expect(page.locator("#events [data-event=fault]", has_text="absent")).not_to_have_count(0)
    box.reload()
    (*_, event) = wait_for(lambda: box.daemon.seen(Event, lambda event: event.event == "reloaded"))
    shown = datetime.fromtimestamp(event.wall_ns // 10**9, BOX_ZONE).strftime("%H:%M:%S")
    expect(page.locator("#events [data-event=reloaded] time").first).to_have_text(shown)
    expect(page.locator("#time-zone")).to_have_text("UTC+05:30")


def test_a_hung_network_looks_stale_and_delivers_no_command_late(box, tab):
    with hanging_proxy(box.console.host) as (url, flowing):
        page = sign_in(tab, f"{url}#lobby")
        expect(page.locator("#format")).to_be_visible()
        page.click("#tabs [value=tuning]")
        page.evaluate("window.graceMs = 0")
        since = len(box.daemon.messages)
        flowing.clear()
        page.click("#home")
        page.keyboard.down("ArrowLeft")
        page.select_option("#set-choose", "central")
        late_s = time.monotonic() + PAST_DEADLINES_S
        expect(page.locator("#set-choose")).to_have_value("largest")
        page.click("#tabs [value=health]")
        expect_stale(page)
        assert violations(page) == []
        time.sleep(max(late_s - time.monotonic(), 0))
        page.evaluate("WebSocket.prototype.send = () => {}")  # Only the move that was held back is left.
        page.keyboard.up("ArrowLeft")
        flowing.set()
        told(page, "too late|No answer came")
        expect(page.locator("#summary")).not_to_have_text("Not connected")
        assert not steered(box, since)
        leave(box.console, tab)


def test_a_frozen_supervisor_refuses_what_it_finds_waiting_past_its_deadline(box, page):
    choose(page, "lobby")
    expect(page.locator("#format")).to_be_visible()
    page.evaluate("window.graceMs = 0")
    since = len(box.daemon.messages)
    box.daemon.process.send_signal(signal.SIGSTOP)
    try:
        page.click("#home")
        time.sleep(PAST_DEADLINES_S)
        expect(page.locator("#mode")).to_have_text("Not connected")
    finally:
        box.daemon.process.send_signal(signal.SIGCONT)
    told(page, "too late|answer")
    assert not steered(box, since)
    late = box.console.post("/api/cameras/lobby/home", Foveate_Deadline="1")
    assert (late.status, late.json) == (409, {"error": TOO_LATE})
    assert box.console.post("/api/cameras/lobby/home", Foveate_Deadline="soon").status == 400


def test_a_console_that_is_held_up_for_some_seconds_is_not_killed(box):
    """So it is on a busy box, while another of its threads loads OpenCV and holds the interpreter."""
    pid = box.daemon.running("console")["pid"]
    os.kill(pid, signal.SIGSTOP)
    time.sleep(3)
    assert box.daemon.workers()["console"]["pid"] == pid
    os.kill(pid, signal.SIGCONT)


def test_a_chosen_person_is_waited_for_and_the_page_says_when_they_are_dropped(box, page):
    tracks = box.people()
    track = next(track.id for track in tracks.tracks if track.id != tracks.target)
    page.click(f"#tracks [value='{track}']")
    expect(page.locator("#reason")).to_have_text(f"person {track}")
    box.adjust("cameras.main.tracking.wait_s", 0)
    box.reload(main="wall.mp4")
    expect(page.locator("#mode")).to_have_text("Waiting")
    expect(page.locator("#reason")).to_contain_text(f"person {track}")
    awaited = "async () => (await import('./page/core/state.js')).state.overlay?.waiting_for"
    comes_to(lambda: page.evaluate(awaited), [track])
    expect(page.locator("#tracks")).not_to_contain_text("target")
    box.adjust("cameras.main.tracking.wait_s", 0.1)
    expect(page.locator("#reason")).to_contain_text(f"person {track}, whom you chose, was dropped")


def test_a_download_says_what_it_covers_and_needs_recording(box, page):
    page.click("#tabs [value=health]")
    expect(page.locator("#scope option:checked")).to_have_text("This camera: main")
    with (
        page.expect_request(re.compile(r"recording\?.*camera=main")),
        page.expect_download(timeout=120_000) as download,
    ):
        page.click("#downloads [value=recording]")
    assert download.value.path().read_bytes().startswith(b"\x89MCAP")
    box.reload(main="wall.mp4", more="[recording]\nenabled = false\n")
    expect(page.locator("#downloads [value=report]")).to_be_hidden()
    expect(page.locator("#downloads p")).to_contain_text("Recording is off")
    assert box.console.get("/api/report").status == 409


def test_a_pause_stays_in_sight_in_full_screen_without_video_or_a_head(box, page):
    choose(page, "lobby")
    page.click("#pause")
    expect(page.locator("#mode")).to_have_text("Paused")
    page.click("#fullscreen")
    expect(page.locator("#right")).to_be_hidden()
    box.reload(main="wall.mp4", lobby="unix:///nonexistent/gone")
    expect(page.locator("#notice")).to_contain_text("gone")

    def head_is_blamed():
        faults = [fault["reason"] for fault in box.daemon.status()["faults"] if fault["cause"] == "head"]
        return faults and all(faults[0] in page.text_content(place) for place in ("#summary", "#reason"))

    with box.unplugged():
        wait_for(head_is_blamed, "the head's fault")
        expect(page.locator("#mode")).to_have_text("Paused")
        page.click("#resume")
        expect(page.locator("#mode")).to_have_text("Head offline")
    page.click("#fullscreen")


def test_an_unknown_or_removed_camera_is_an_error_and_is_not_commanded(box, page):
    def expect_error(name):
        expect(page.locator("#unknown")).to_contain_text(f"There is no camera “{name}”")
        expect(page.locator("#live")).to_be_hidden()
        for key in "h", "p", "1", "ArrowLeft":
            page.keyboard.press(key)
        assert not sent(page)

    page.goto(f"{box.console.url}#Main")
    expect_error("Main")
    assert violations(page) == []
    page.goto(f"{box.console.url}#lobby")
    expect(page.locator("#live")).to_be_visible()
    box.reload(main="wall.mp4", lobby=None)
    expect_error("lobby")
    page.click("#unknown >> text=main")
    expect(page.locator("#format")).to_be_visible()


def test_a_stopped_daemon_looks_stale_and_no_success_is_shown(box, page):
    page.click("#tabs [value=health]")
    os.killpg(box.daemon.process.pid, signal.SIGINT)
    box.daemon.process.wait(60)
    expect_stale(page)
    page.click("#store")
    page.keyboard.type("2\n")
    assert len(told(page, "No answer came")) == 1
    page.get_by_role("link", name="Visits").click()
    expect(page.locator("#visits-summary")).to_contain_text("Not up to date")
