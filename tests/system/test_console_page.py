"""The console's page on the demo: its views, and what must stay in place as the head turns."""

import http.server
import threading
import time
from itertools import product

import msgspec
import pytest
from playwright.sync_api import expect

from foveate.bus.messages import Command, Event, Pose, Tracks
from foveate.geometry.view import View
from support.console import daemon_with_console
from support.page import (
    GREEN,
    RED,
    canvas,
    comes_to,
    draw,
    extent,
    hold_at,
    leave,
    new_tab,
    on_page,
    show,
    told,
)
from support.waiting import wait_for

ZONES = "cameras.main.zones"


@pytest.fixture(scope="module")
def console(browser):
    with daemon_with_console("demo") as console:
        console.daemon.wait(Tracks, lambda tracks: tracks.target is not None)
        yield console


@pytest.fixture(scope="module")
def tab(browser):
    with new_tab(browser) as tab:
        yield tab


@pytest.fixture
def page(console, tab):
    yield show(console, tab)
    leave(console, tab)
    console.post("/api/adjust", {"settings": {ZONES: None}})
    console.act("resume")


def test_video_plays_in_all_four_views(console, page):
    def looks_right(view, image):
        height, width, _ = image.shape
        x, y, w, h = extent(image, GREEN)
        if view == "face":
            centred = abs(x + w / 2 - width / 2) < 3 and abs(y + h / 2 - height / 2) < 3
            return centred and not image[:, : x - 3].any() and image[y : y + h, x : x + w].mean() > 40
        return w > 0 and image.mean() > 40 and (max(x, y) < 14) == (view == "inset")

    for view in "inset", "ellipse", "face", "steady":
        page.click(f"#views [value={view}]")
        seen = set()

        def plays(view=view, seen=seen):
            if looks_right(view, image := canvas(page)):
                seen.add(image.tobytes())
            return len(seen) >= 3

        wait_for(plays, f"three pictures in the view {view}")


def test_a_box_lands_on_what_it_was_drawn_around_though_the_head_turns_meanwhile(console, page):
    daemon = console.daemon
    hold_at(console, page, 0)
    wanted = View.of(daemon.next(Pose), 640, 360).direction(0.75 * 640, 0.175 * 360)
    since = len(daemon.messages)
    page.mouse.move(*on_page(page, 0.8, 0.25))
    page.mouse.down()
    page.mouse.move(*on_page(page, 0.7, 0.1))
    hold_at(console, page, 12)
    page.mouse.up()
    drawn = daemon.wait(Event, lambda event: "drew a box" in event.reason, since).track
    tracks = daemon.wait(Tracks, lambda tracks: tracks.target == drawn, since)
    track = next(track for track in tracks.tracks if track.id == drawn)
    # The turn is 12°. The margin is for the field of view, which the demo is still learning.
    assert (track.pan, track.tilt) == pytest.approx(wanted, abs=2.5)
    console.act("follow")


def test_a_drawn_zone_stays_on_the_same_part_of_the_room_after_a_pan(console, page):
    page.click("#views [value=ellipse]")
    hold_at(console, page, 0)
    height, width, _ = canvas(page).shape
    page.click("#tabs [value=zones]")
    page.click("#zone-tools [value=exclude]")
    draw(page, (0.52, 0.04), (0.72, 0.24))
    expect(page.locator("#zone-list li")).to_have_count(1)
    (zone,) = console.daemon.status()["overrides"][ZONES]

    def view():
        """The demo is uncalibrated, and its field of view moves by a tenth while it is being learnt."""
        return View.of(console.daemon.next(Pose), width, height)

    def in_place():
        left = min(view().pixel(zone["pan"][0], tilt)[0] for tilt in zone["tilt"])
        return abs(extent(canvas(page), RED)[0] - left) < 4

    assert (zone["pan"][1], zone["tilt"][1]) == pytest.approx(
        view().direction(0.72 * width, 0.04 * height), abs=2.5
    )
    wait_for(in_place, "the zone to be drawn")
    hold_at(console, page, 11)
    wait_for(in_place, "the zone to move with the room")
    page.fill("#zone-list input", "<b>Door</b>")
    page.keyboard.press("Enter")
    wait_for(lambda: console.daemon.status()["overrides"][ZONES][0]["name"] == "<b>Door</b>", "the name")
    page.reload()
    expect(page.locator("#zone-list input")).to_have_value("<b>Door</b>")
    expect(page.locator("#format")).to_be_visible()
    page.click("#zone-list button")
    told(page, "<b>Door</b>")
    wait_for(lambda: not any(extent(canvas(page), RED)), "the zone to go")


def test_the_page_and_the_daemon_agree_on_geometry(page):
    script = """async ([overlay, zone]) => {
        const pinhole = (await import("./page/picture/pinhole.js")).Pinhole.of(overlay);
        return [pinhole.ranges([100, 50, 0.001, 0.001]), pinhole.outline(zone).border[0][0]];
    }"""
    for pan, tilt, flipped, aspect in product((-179, 30), (-40, 5), ((False, False), (True, True)), (1, 1.4)):
        pose = Pose(pan=pan, tilt=tilt, zoom=1, view_deg=50, flipped=flipped)
        overlay = {"pose": msgspec.json.decode(msgspec.json.encode(pose)), "width": 640, "height": 480}
        direction = View.of(pose, 640, 480, aspect).direction(100, 50)
        zone = {"pan": [direction[0], direction[0] + 5], "tilt": [direction[1], direction[1] + 5]}
        ranges, corner = page.evaluate(script, [overlay | {"pixel_aspect": aspect}, zone])
        assert (ranges["pan"][0], ranges["tilt"][0]) == pytest.approx(direction, abs=0.01)
        assert corner == pytest.approx([100, 50])


def test_keys_steer_and_closing_the_tab_in_mid_move_stops_the_head(console, browser):
    daemon = console.daemon
    with new_tab(browser) as page:
        hold_at(console, show(console, page), 40)
        since = len(daemon.messages)
        page.keyboard.down("ArrowLeft")
        daemon.wait(Pose, lambda pose: pose.pan_dps < 0 and pose.pan < 38, since)
        page.close()
    # An earlier move may have run out before it was renewed, so only what follows the closing counts.
    comes_to(lambda: console.metrics()["foveate_console_viewers",], 0)
    closed_ns = time.monotonic_ns()
    rest = daemon.wait(Pose, lambda pose: pose.t_ns > closed_ns + 1.5e9, since)
    stop = daemon.seen(Command, since=since)[-1]
    assert (stop.motion["kind"], stop.mode) == ("stop", "manual")
    later = daemon.wait(Pose, lambda pose: pose.t_ns > rest.t_ns + 3e8, since)
    assert later.pan == pytest.approx(rest.pan, abs=0.1)
    assert later.pan > -90, "it ran to the end of its travel"
    console.act("home")
    console.act("resume")


def test_another_sites_page_can_neither_watch_nor_steer(console, tab):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    script = """async (camera) => {
        const outcome = (thing, good) => new Promise((tell) => {
            thing[good] = () => tell("admitted");
            thing.onerror = () => tell("refused");
        });
        await fetch(`http://${camera}/preset`, {method: "POST", mode: "no-cors", body: '{"number": 4}'})
            .catch(() => {});
        return [
            await outcome(Object.assign(new Image(), {src: `http://${camera}/picture.jpg`}), "onload"),
            await outcome(new WebSocket(`ws://${camera}/live`), "onopen"),
        ];
    }"""
    camera, daemon = f"{console.host}/api/cameras/main", console.daemon

    def recalls():
        return daemon.seen(Command, lambda command: command.motion.get("number") == 4)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,)).start()
        try:
            tab.goto(f"http://127.0.0.1:{site.server_port}/")
            assert tab.evaluate(script, camera) == ["refused"] * 2
        finally:
            site.shutdown()
    daemon.next(Pose)
    assert not recalls()
    tab.goto(f"{console.url}api/choices")
    assert tab.evaluate(script, camera) == ["admitted"] * 2
    wait_for(recalls, "the same script to steer from the console's own page")
    console.act("resume")
