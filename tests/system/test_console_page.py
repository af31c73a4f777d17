"""The console's page in headless Chromium, on the demo."""

import http.server
import threading
from itertools import product

import cv2
import msgspec
import pytest
from playwright.sync_api import expect

from foveate.bus.messages import Command, Event, Pose, Tracks
from foveate.geometry.view import View
from support.console import daemon_with_console
from support.page import GREEN, RED, canvas, drag, extent, hold_at, leave, new_tab, on_page, show
from support.video import write_clip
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


def test_signing_in_and_choosing_among_cameras(tab, tmp_path):
    """It comes first, so that its daemon does not run beside the demo."""
    token = "correct/horse+battery"
    write_clip(tmp_path / "a.mp4", fps=10)
    (tmp_path / "config.toml").write_text(
        f'[console]\ntoken = "{token}"\n'
        '[cameras.hall]\nsource = "a.mp4"\nloop = true\nptz = "digital"\n'
        f'[cameras.door]\nsource = "unix://{tmp_path.parent}/absent"\n'
    )
    with daemon_with_console("run", tmp_path / "config.toml") as console:
        (page := tab).goto(console.url)
        for attempt, outcome in ("wrong", "#refused"), (token, "#format"):
            page.fill("#token", attempt)
            page.keyboard.press("Enter")
            expect(page.locator(outcome)).to_be_visible()
        expect(page.locator("#zoom")).to_have_text("1.0×")
        page.click("#cameras [value=door]")
        expect(page.locator("#steering")).to_be_hidden()
        expect(page.locator("#notice")).to_contain_text("absent")
        assert console.get("/healthz").status == 503
        page.reload()
        expect(page).to_have_title("door · Foveate")
    expect(page.locator("#summary")).to_have_text("Not connected")
    page.goto("about:blank")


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


def test_the_steady_view_pins_an_off_centre_target_to_the_middle(console, page):
    console.act("pause")
    page.click("#views [value=steady]")

    def pinned():
        tracks = console.daemon.next(Tracks, lambda tracks: tracks.target is not None)
        target = next(track for track in tracks.tracks if track.id == tracks.target)
        if abs(target.box.centre[0] / tracks.width - 0.5) < 0.1:
            console.act("goto", pan=target.pan + 8)
            return False
        image = canvas(page)
        x, _, w, _ = extent(image, GREEN)
        shifted = not (image[:, :20].any() and image[:, -20:].any())
        return shifted and w and abs(x + w / 2 - image.shape[1] / 2) < 3

    wait_for(pinned, "the target in the middle")


def test_a_click_on_a_face_changes_the_target(console, page):
    daemon, since = console.daemon, len(console.daemon.messages)
    hold_at(console, page, 0)

    def others(tracks):
        return [track for track in tracks.tracks if track.id != tracks.target and track.state == "tracked"]

    def clicked():
        tracks = daemon.next(Tracks, others, timeout_s=120)
        other = others(tracks)[0]
        x, y = other.box.centre
        page.mouse.click(*on_page(page, x / tracks.width, y / tracks.height))
        page.wait_for_timeout(300)
        return daemon.seen(Event, lambda e: e.track == other.id and "operator" in e.reason, since)

    chosen = wait_for(clicked, "a click to land on a walking face", 150)[0].track
    daemon.wait(Tracks, lambda tracks: tracks.target == chosen, since)
    expect(page.locator("#events")).to_contain_text("the operator asked for it")
    page.click("#afresh")


def test_a_dragged_box_is_followed(console, page):
    hold_at(console, page, 0)
    since = len(console.daemon.messages)
    drag(page, (0.8, 0.25), (0.7, 0.1))
    drawn = console.daemon.wait(Event, lambda event: "drew a box" in event.reason, since).track
    tracks = console.daemon.wait(Tracks, lambda tracks: tracks.target == drawn, since)
    x, y = next(track for track in tracks.tracks if track.id == drawn).box.centre
    assert (x / tracks.width, y / tracks.height) == pytest.approx((0.75, 0.175), abs=0.02)
    console.act("follow")


def test_a_drawn_zone_stays_on_the_same_part_of_the_room_after_a_pan(console, page):
    page.click("#views [value=ellipse]")
    hold_at(console, page, 0)
    wall = canvas(page)
    height, width, _ = wall.shape
    page.click("#tabs [value=zones]")
    page.click("#zone-tools [value=exclude]")
    drag(page, (0.52, 0.04), (0.72, 0.24))
    expect(page.locator("#zone-list li")).to_have_count(1)
    x, y, w, h = wait_for(lambda: any(found := extent(canvas(page), RED)) and found, "the zone to be drawn")
    assert (x / width, y / height, w / width, h / height) == pytest.approx((0.52, 0.04, 0.2, 0.2), abs=0.025)

    hold_at(console, page, 11)
    moved, _, _, _ = extent(canvas(page), RED)
    page.fill("#zone-list input", "<b>Door</b>")
    page.keyboard.press("Enter")
    wait_for(lambda: console.daemon.status()["overrides"][ZONES][0]["name"] == "<b>Door</b>", "the name")
    page.reload()
    page.click("#tabs [value=zones]")
    expect(page.locator("#zone-list input")).to_have_value("<b>Door</b>")
    expect(page.locator("#format")).to_be_visible()
    page.click("#zone-list button")
    expect(page.locator("#zone-list li")).to_have_count(0)
    wait_for(lambda: not any(extent(canvas(page), RED)), "the zone to go")
    # Where that piece of wall has gone is found in the pictures alone.
    match = cv2.matchTemplate(canvas(page), wall[y : y + h, x : x + w], cv2.TM_SQDIFF)
    assert x - moved > width / 6
    # The demo is uncalibrated. Its lens is up to 6% off the data sheet, which is only partly learnt.
    assert x - moved == pytest.approx(x - cv2.minMaxLoc(match)[2][0], rel=0.1)


def test_the_configs_zones_are_told_from_drawn_ones_and_never_copied(browser, tmp_path):
    write_clip(tmp_path / "clip.mp4", 30)
    config = tmp_path / "foveate.toml"
    config.write_text(
        "[cameras.main]\nsource = 'clip.mp4'\nptz = 'digital'\n"
        "zones = [{name = 'desk', kind = 'start', pan = [-5, 5]}]"
    )
    with daemon_with_console("run", config, "--loop") as console, new_tab(browser) as page:

        def stored():
            changes = console.daemon.status()["zones"]["main"]
            return [[zone["name"] for zone in changes[key]] for key in ("drawn", "disabled")]

        console.daemon.wait(Pose)
        show(console, page).click("#tabs [value=zones]")
        page.click("#zone-tools [value=exclude]")
        drag(page, (0.6, 0.1), (0.8, 0.3))
        origins = page.locator("#zone-list span")
        expect(origins).to_contain_text(["From the config:", "Drawn:"])
        assert stored() == [["Exclusion 1"], []]
        page.click("#zone-list >> text=Disable")
        expect(origins).to_contain_text(["From the config, disabled:", "Drawn:"])
        assert stored() == [["Exclusion 1"], ["desk"]]
        page.click("#zone-list button >> text=Enable")
        expect(origins).to_contain_text(["From the config:", "Drawn:"])
        assert stored() == [["Exclusion 1"], []]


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
        moving = daemon.wait(Pose, lambda pose: pose.pan_dps < 0 and pose.pan < 38, since)
        page.close()
    stop = daemon.wait(Command, lambda c: c.motion["kind"] == "stop" and c.t_ns > moving.t_ns, since)
    assert stop.mode == "manual"
    rest = daemon.wait(Pose, lambda pose: pose.t_ns > stop.t_ns + 1e9, since)
    later = daemon.wait(Pose, lambda pose: pose.t_ns > rest.t_ns + 3e8, since)
    assert later.pan == pytest.approx(rest.pan, abs=0.1)
    assert later.pan > -90, "it ran to the end of its travel"
    console.act("home")
    console.act("resume")


def test_settings_change_live_and_can_be_reset(console, page):
    page.click("#tabs [value=tuning]")
    page.select_option("#set-choose", "central")
    page.fill("#set-threshold", "0.45")
    wanted = {"cameras.main.tracking.choose": "central", "detection.threshold": 0.45}
    wait_for(lambda: console.daemon.status()["overrides"] == wanted, "the changes")
    resets = page.locator("#tuning button:visible")
    for left in 2, 1:
        expect(resets).to_have_count(left)
        resets.first.click()
    expect(page.locator("#set-choose")).to_have_value("largest")
    wait_for(lambda: not console.daemon.status()["overrides"], "the resets")


def test_the_recording_is_downloaded(page):
    page.click("#tabs [value=health]")
    with page.expect_download(timeout=120_000) as download:
        page.click("#downloads [value=recording]")
    assert download.value.path().read_bytes().startswith(b"\x89MCAP")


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
