"""Shots, the patrol, polygons, pairing and the program on the page, with a head and a fixed camera."""

import select
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import numpy as np
import pytest
from playwright.sync_api import expect

from foveate.bus.messages import Event, Pose
from foveate.console import program
from foveate.control import shot_store
from foveate.geometry.view import View
from foveate.sim.optics import Aim, Optics
from foveate.sim.placement import Placement
from support.console import daemon_with_console
from support.page import (
    comes_to,
    drag,
    hold_at,
    leave,
    new_tab,
    on_page,
    phone,
    sent_by,
    show,
    swipe,
    tab_to,
    told,
    violations,
)
from support.room import connected, room_with
from support.two_cameras import Site
from support.waiting import wait_for

TOKEN = "correct-horse-battery"
ODD = 'Tür <b>"1"</b>/..'
FLOOR = [[0.1, 0.6], [0.9, 0.6], [0.9, 0.9], [0.1, 0.9]]
SITE = Site(
    0,
    Optics(placement=Placement(-1.5, -2.5, 2.2)),
    Optics(placement=Placement(1.5, -2.5, 2)),
    Aim(0, 0, 80),
    (),
)
SPOTS_M = (-2, 2), (1.5, 2), (3, 6), (-2, 6), (0, 3.5), (1, 5)


@pytest.fixture(scope="module")
def console(browser, tmp_path_factory):
    with room_with(tmp_path_factory.mktemp("setup"), "main") as room:
        zones = f"zones = [{{ name = 'floor', kind = 'count', polygon = {FLOOR} }}]"
        room.write(
            f"[console]\ntoken = '{TOKEN}'\n",
            room.table("main", "loop = true"),
            room.table("wide", f"loop = true\n{zones}", ptz="none"),
        )
        with daemon_with_console("run", room.config, token=TOKEN) as console:
            connected(console.daemon, "main")
            yield console


@pytest.fixture(scope="module")
def tab(browser):
    with new_tab(browser) as tab:
        tab.add_init_script(f"localStorage.setItem('token', '{TOKEN}')")
        yield tab


@pytest.fixture
def page(console, tab):
    yield tab
    leave(console, tab)
    console.post("/api/adjust", {"settings": dict.fromkeys(console.daemon.status()["overrides"])})


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def enter(field, text=None):
    """By keyboard."""
    if text is not None:
        field.press("Control+A")
        field.press_sequentially(text)
    field.press("Enter")


def config(console, camera):
    return console.daemon.status()["config"]["cameras"][camera]


def polygons(console):
    return {zone["name"]: list(np.ravel(zone["polygon"])) for zone in config(console, "wide")["zones"]}


def near(corners):
    return pytest.approx(list(np.ravel(corners)), abs=0.012)


def test_by_keyboard_shots_are_stored_toured_renamed_and_deleted(console, page):
    def tour():
        return [(stop["shot"], stop.get("dwell_s")) for stop in config(console, "main")["control"]["patrol"]]

    asked = []
    page.on("request", lambda request: asked.append(request.url))
    hold_at(console, show(console, page), -20)
    assert not [url for url in asked if url.endswith(("/shots", "/pair", "/program"))]
    enter(button(page, "Shots"))
    for name, pan in (ODD, -20), ("gate", -10):
        hold_at(console, page, pan)
        wait_for(lambda: not connected(console.daemon, "main").settling, "a still head")
        enter(page.locator("#shot-name"), name)
        expect(button(page, f"Go to {name}")).to_be_visible()
        expect(page.locator("#shot-name")).to_have_value("")
    assert not violations(page)
    enter(button(page, f"Go to {ODD}"))
    connected(console.daemon, "main", lambda pose: abs(pose.pan + 20) < 0.5)

    enter(button(page, "Patrol"))
    for stops in [ODD], [ODD, "gate"]:
        page.select_option("#patrol-choice", stops[-1])
        enter(page.locator("#patrol-add"))
        expect(page.locator("#patrol-stops .name")).to_have_text(stops)
    enter(button(page, "Move gate earlier"))
    expect(page.locator("#patrol-stops .name")).to_have_text(["gate", ODD])
    enter(page.get_by_label("Seconds at gate"), "3")
    comes_to(tour, [("gate", 3), (ODD, None)])
    enter(page.locator("#patrol_hours"), "mon-fry")
    told(page, "'fry' is no day")
    expect(page.locator("#patrol_hours")).to_have_value("")
    enter(page.locator("#patrol_hours"), "mon-sun")
    comes_to(lambda: config(console, "main")["control"]["patrol_hours"], "mon-sun")
    assert not violations(page)
    console.act("resume")
    connected(console.daemon, "main", lambda pose: pose.activity.shot == "gate")
    page.press("#patrol-on", "Space")
    expect(page.locator("#patrol-on")).not_to_be_checked()
    comes_to(lambda: config(console, "main")["control"]["patrol_enabled"], False)

    enter(button(page, "Shots"))
    enter(page.get_by_label("Name of the shot gate"), "yard")
    comes_to(tour, [("yard", 3), (ODD, None)])
    for answer in "Cancel", "Delete":
        assert len(shot_store.load("main")) == 2
        enter(button(page, "Delete yard"))
        enter(button(page, answer))
    comes_to(tour, [(ODD, None)])
    comes_to(lambda: [shot.name for shot in shot_store.load("main")], [ODD])


def test_a_polygon_is_drawn_and_reshaped_by_mouse_and_one_that_crosses_itself_can_be_mended(console, page):
    show(console, page, "#wide")
    button(page, "Zones").click()
    button(page, "Draw a polygon: Exclusion").click()
    for corner in (0.2, 0.2), (0.6, 0.2), (0.2, 0.5), (0.6, 0.5):
        page.mouse.click(*on_page(page, *corner))
    page.click("#polygon-save")
    told(page, "crosses itself")
    assert not violations(page)
    drag(page, (0.2, 0.5), (0.8, 0.4))
    page.mouse.click(*on_page(page, 0.2, 0.2))
    drawn = near([(0.2, 0.2), (0.6, 0.2), (0.8, 0.4), (0.6, 0.5)])
    comes_to(lambda: polygons(console).get("Exclusion 1"), drawn)
    expect(page.locator("#polygon-save")).to_be_hidden()  # The list moves when the editor closes.

    button(page, "Corners of floor").click()
    page.mouse.click(*on_page(page, 0.5, 0.55))
    page.click("#polygon-save")
    comes_to(lambda: polygons(console)["floor"], near([FLOOR[0], (0.5, 0.55), *FLOOR[1:]]))
    button(page, "Undo").click()
    comes_to(lambda: polygons(console), {"floor": near(FLOOR), "Exclusion 1": drawn})
    assert not console.daemon.status()["zones"]["wide"]["disabled"]


def test_a_polygon_is_drawn_reshaped_and_deleted_by_keyboard(console, page):
    show(console, page, "#wide")
    enter(button(page, "Zones"))
    tab_to(page, "#polygon-tools [value=start]")
    for key in "Enter", "Enter", "Shift+ArrowRight", "Enter", "Shift+ArrowUp", "Enter", "Enter":
        page.keyboard.press(key)
    before = wait_for(lambda: polygons(console).get("Start 1"), "the zone")
    assert len(before) == 6 and before[:2] == near([0.5, 0.5])
    expect(page.locator("#polygon-tools [value=start]")).to_be_focused()
    enter(button(page, "Corners of Start 1"))
    for key in "Shift+ArrowLeft", "Enter":
        page.keyboard.press(key)
    comes_to(lambda: polygons(console)["Start 1"], near([0.46, *before[1:]]))
    expect(page.locator(".corner-handles")).to_have_count(0)
    enter(button(page, "Delete Start 1"))
    comes_to(lambda: list(polygons(console)), ["floor"])


def test_a_polygon_is_drawn_by_touch(console, browser, page):
    with new_tab(browser, phone(320, 640)) as small:
        small.add_init_script(f"localStorage.setItem('token', '{TOKEN}')")
        show(console, small, "#wide")
        button(small, "Zones").tap()
        button(small, "Draw a polygon: Count").tap()
        for corner in (0.2, 0.3), (0.7, 0.3), (0.5, 0.8):
            small.touchscreen.tap(*on_page(small, *corner))
        swipe(small, (0.7, 0.3), (0.9, 0.5))
        expect(small.get_by_label("Corner 2: 90.0% across, 50.0% down")).to_be_visible()
        enter(small.locator("#polygon-save"))  # Chromium may take a tap just after a swipe for its end.
        comes_to(lambda: polygons(console).get("Count 1"), near([(0.2, 0.3), (0.9, 0.5), (0.5, 0.8)]))


def test_a_narrow_phone_shows_the_chosen_camera_and_readable_steps_of_pairing(console, browser):
    with new_tab(browser, phone(240, 640)) as small:
        small.add_init_script(f"localStorage.setItem('token', '{TOKEN}')")
        small.goto(f"{console.url}#wide/visits")
        expect(small.locator("#cameras [value=wide]")).to_be_in_viewport(ratio=0.98)
        console.act("resume")
        small.goto(f"{console.url}#main/pairing")
        expect(small.locator("#pairing-hold")).to_be_visible()
        comes_to(lambda: small.locator("#pairing-step").bounding_box()["width"] > 200, True)


def test_clicks_in_both_pictures_pair_the_cameras_and_a_zone_is_chosen_to_cue(console, page):
    def click(picture, point):
        box = page.locator(f"#pairing-{picture}").bounding_box()
        page.mouse.click(box["x"] + point[0] * box["width"], box["y"] + point[1] * box["height"])

    def mark(fixed, spot_m):
        count = page.locator("#pairing-spots li").count()
        wait_for(lambda: click("fixed", fixed) or page.locator("#pairing-spots li").count() > count, "a mark")
        sent_by(page, lambda: click("head", View.of(pose, 1, 1, 16 / 9).pixel(*SITE.direction(*spot_m))))
        expect(page.locator("#pairing-spots li").nth(count)).to_have_text(f"{count + 1} ×")

    console.act("resume")
    page.goto(f"{console.url}#main/pairing")
    expect(page.locator("#pairing-quality")).to_have_text("Not paired yet.")
    page.click("#pairing-hold")
    expect(page.locator("#pairing-step")).to_contain_text("Spot 1 of 6")
    since = len(console.daemon.messages)
    console.act("goto", pan=14, tilt=-19, zoom=1)
    console.daemon.wait(Event, lambda event: event.event == "arrived", since)
    pose = connected(console.daemon, "main", lambda pose: not pose.settling)
    for spot_m in SPOTS_M:
        mark(SITE.feet(*spot_m), spot_m)
    mark((0.9, 0.95), (0, 4.5))

    def answer(wanted):
        """On a busy box the first fit may outlast the request."""
        page.click("#pairing-submit")
        if page.locator("dialog.question").count():
            button(page, "Replace").click()
        expect(page.locator("#pairing-submit")).to_have_attribute("aria-busy", "false")
        return wanted in page.inner_text("#pairing-work")

    wait_for(lambda: answer("do not fit together"), "a refusal")
    button(page, "Remove spot 7").click()
    wait_for(lambda: answer("by 6 spots"), "a pairing")
    assert console.act("pair", fixed="wide")["quality"]["error_deg"] < 0.5
    page.press("#cue-on", "Space")
    page.press("#cue-zones [value=floor]", "Space")
    comes_to(lambda: config(console, "main")["control"]["cues"], [{"camera": "wide", "zones": ["floor"]}])
    assert not violations(page)

    step = page.locator("#pairing-step")
    wait_for(lambda: enter(page.locator("#pairing-fixed")) or "Spot 7: now" in step.inner_text(), "a mark")
    sent_by(page, lambda: enter(button(page, "Turn left")))
    console.daemon.next(Pose, lambda now: now.pan < pose.pan - 8)
    page.get_by_role("link", name="Visits").click()
    comes_to(lambda: page.title() and console.metrics()["foveate_console_viewers",], 0)


def test_the_program_is_taken_only_while_it_shows(console, page):
    """Other viewers take every place but one, so the daemon's refusal tells whether the page has that."""
    address = "/api/cameras/wide/program.mjpg"
    sockets = []

    def answer():
        """The others read on, or they would be dropped as stalled."""
        for ready in select.select(sockets, [], [], 0)[0]:
            ready.recv(1 << 22)
        return console.call("HEAD", address).status

    with ExitStack() as others:
        for _ in range(program.MAX_VIEWERS - 1):
            viewer = others.enter_context(closing(HTTPConnection(console.host, timeout=60)))
            viewer.request("GET", address, headers=console.headers)
            assert others.enter_context(viewer.getresponse()).status == 200
            sockets.append(viewer.sock)
        show(console, page)
        for other in button(page, "Ellipse"), page.locator("#box"), page.get_by_role("link", name="Visits"):
            assert answer() == 200
            enter(page.locator("#views [value=program]"))
            wait_for(
                lambda: page.evaluate("document.querySelector('#program img')?.naturalWidth"), "a picture"
            )
            comes_to(answer, 429)
            enter(other)
            comes_to(answer, 200)
