"""What mouse, finger and keyboard do on the console's page, and what they do not do by accident."""

import re
from datetime import date, timedelta
from unittest import mock

import pytest
from playwright.sync_api import expect

from foveate.bus.messages import Command, Event, Tracks
from support.console_box import console_box
from support.firefox import firefox
from support.page import (
    GREEN,
    canvas,
    comes_to,
    desk,
    drag,
    draw,
    extent,
    leave,
    new_tab,
    on_page,
    phone,
    sent,
    sent_by,
    show,
    swipe,
    tab_to,
    told,
    violations,
)
from support.waiting import wait_for

ZONES = "cameras.main.zones"
THREE_ZONES = [
    {"name": name, "kind": "count", "pan": [pan, pan + 5]}
    for name, pan in zip("abc", (40, 50, 60), strict=True)
]
DESK = "[[cameras.lobby.zones]]\nname = 'desk'\nkind = 'count'\npan = [-5, 5]\n"
FOLLOWING = re.compile("Following|Catching up")


@pytest.fixture(scope="module")
def box(browser, models, tmp_path_factory):
    environment = mock.patch.dict("os.environ", FOVEATE_MODELS=str(models))
    with environment, console_box(tmp_path_factory.mktemp("box"), DESK) as box:
        box.adjust("cameras.lobby.control.resume_after_s", 600)
        box.adjust("cameras.main.control.resume_after_s", 600)
        yield box


@pytest.fixture(scope="module")
def tab(browser):
    with new_tab(browser) as tab:
        yield tab


@pytest.fixture(autouse=True)
def _afresh(box):
    yield
    changed = {name: None for name in box.daemon.status()["overrides"] if "resume_after_s" not in name}
    if changed:
        box.console.post("/api/adjust", {"settings": changed})
    for action in "main/follow", "main/resume", "lobby/resume":
        box.console.post(f"/api/cameras/{action}")


@pytest.fixture
def page(box, tab):
    yield show(box.console, tab)
    leave(box.console, tab)


@pytest.fixture
def lobby(box, tab):
    yield show(box.console, tab, "#lobby")
    leave(box.console, tab)


def bystander(box):
    """Someone who is not the target, and the place of their chest in shares of the picture."""
    tracks = wait_for(lambda: (now := box.people()) and all(t.body for t in now.tracks) and now, "bodies")
    track = max((track for track in tracks.tracks if track.id != tracks.target), key=lambda track: track.id)
    return track.id, (track.box.centre[0] / tracks.width, (track.box.y + 3.5 * track.box.h) / tracks.height)


def names(commands):
    return [command["request"] for command in commands]


def zone_names(box):
    return [zone["name"] for zone in box.daemon.status()["config"]["cameras"]["main"]["zones"]]


def test_a_slipped_click_anywhere_on_a_person_sends_the_held_head_to_them(box, page):
    page.keyboard.press("s")
    expect(page.locator("#mode")).to_have_text("Held by hand")
    track, (x, y) = bystander(box)
    size = page.locator("#picture").bounding_box()
    slipped = x + 9 / size["width"], y + 9 / size["height"]
    assert sent_by(page, lambda: drag(page, (x, y), slipped))[0] == {"request": "follow", "track": track}
    expect(page.locator("#mode")).to_have_text(FOLLOWING)
    expect(page.locator("#reason")).to_have_text(f"person {track}")
    expect(page.locator("#tracks .person").first).to_have_attribute("value", str(track))
    drag(page, (0.02, 0.9), (0.03, 0.92))
    assert "follow" not in names(sent(page))


def test_a_swipe_scrolls_and_only_a_tap_or_the_box_tool_chooses(box, browser):
    with new_tab(browser, phone()) as page:
        show(box.console, page)
        track, chest = bystander(box)
        tapped = sent_by(page, lambda: page.touchscreen.tap(*on_page(page, *chest)))
        assert tapped[0] == {"request": "follow", "track": track}
        page.tap("#box")
        draw(page, (0.05, 0.1), (0.2, 0.4), swipe)
        assert [command["box"] for command in sent(page) if "box" in command] == [
            pytest.approx([32, 36, 96, 108], abs=5)
        ]
        assert page.evaluate("scrollY") == 0
        swipe(page, (0.3, 0.4), (0.8, 0.6))
        swipe(page, (0.4, 0.9), (0.55, 0.1))
        wait_for(lambda: page.evaluate("scrollY"), "the page to scroll")
        assert "follow" not in names(sent(page))
        since = len(box.daemon.messages)
        sent_by(page, lambda: page.locator("#pad").tap(position={"x": 130, "y": 74}))
        box.daemon.wait(Event, lambda event: event.event == "manual", since)


def test_the_steady_view_pins_an_off_centre_target_to_the_middle(box, page):
    def pinned():
        x, _, w, _ = extent(image := canvas(page), GREEN)
        return w and abs(x + w / 2 - image.shape[1] / 2) < 3 and not image[:, -20:].any()

    box.console.act("follow", track=max(box.people().tracks, key=lambda track: track.box.x).id)
    page.click("#views [value=steady]")
    wait_for(pinned, "the target in the middle")


def test_a_held_head_shows_its_countdown_and_pause_keeps_the_shot(box, lobby):
    since = len(box.daemon.messages)
    lobby.click("#home")
    expect(lobby.locator("#mode")).to_have_text("Held by hand")
    expect(lobby.locator("#reason")).to_have_text(re.compile(r"following resumes in \d+\ss"))
    expect(lobby.locator("#resume")).to_be_visible()
    lobby.dblclick("#pause")
    expect(lobby.locator("#mode")).to_have_text("Paused")
    assert not box.daemon.seen(Event, lambda event: event.event == "resumed", since)
    lobby.click("#resume")
    expect(lobby.locator("#resume")).to_be_hidden()
    lobby.keyboard.press("h")
    expect(lobby.locator("#mode")).to_have_text("Held by hand")
    lobby.keyboard.press("p")
    wait_for(lambda: box.head("lobby") == "paused", "the pause")


def test_a_patrol_and_closed_hours_are_named(box, lobby):
    comes_to(lambda: box.console.post("/api/cameras/lobby/shots/store", {"name": "<b>gate</b>"}).status, 200)
    box.adjust("cameras.lobby.control.patrol", ["<b>gate</b>"])
    expect(lobby.locator("#mode")).to_have_text("Patrolling")
    expect(lobby.locator("#reason")).to_contain_text("<b>gate</b>")
    expect(lobby.locator("#events [data-event=patrolling]").first).to_have_attribute("data-tone", "busy")
    box.adjust("cameras.lobby.control.patrol", None)
    box.adjust("cameras.lobby.control.follow_hours", f"{date.today() + timedelta(3):%a} 10:00-11:00".lower())
    expect(lobby.locator("#mode")).to_have_text("Off schedule")


def test_typing_in_zone_names_is_only_typing(box, page):
    box.adjust(ZONES, THREE_ZONES)
    page.click("#tabs [value=zones]")
    fields = page.locator("#zone-list input")
    fields.nth(0).fill("door")
    fields.nth(1).click()
    page.keyboard.press("Control+a")
    page.keyboard.type("sh")
    expect(page.locator("#zone-list button").first).to_have_attribute("aria-label", "Delete door")
    page.keyboard.type("op 1-2\n")
    wait_for(lambda: zone_names(box) == ["door", "shop 1-2", "c"], "both names")
    assert names(sent(page)) == ["adjust"] * 2


def test_s_stops_and_arrows_steer_after_a_click_in_events_or_a_list(box, lobby):
    since = len(box.daemon.messages)
    lobby.click("#events")
    lobby.keyboard.press("s")
    box.daemon.wait(Command, lambda command: command.reason == "the operator asked for a stop", since)
    lobby.click("#tabs [value=tuning]")
    lobby.click("[for=set-method]")
    expect(lobby.locator("#set-method")).to_be_focused()
    assert names(sent_by(lobby, lambda: lobby.keyboard.press("ArrowDown")))[0] == "move"
    expect(lobby.locator("#set-method")).to_have_value("face")
    tab_to(lobby, "#set-detector")
    lobby.keyboard.press("s")
    assert names(sent(lobby)) == ["stop"]


def test_deleting_zones_takes_one_at_a_time_or_asks_and_can_be_undone(box, page):
    box.adjust(ZONES, THREE_ZONES)
    page.click("#tabs [value=zones]")
    place = page.locator("#zone-list button").first.bounding_box()
    page.mouse.move(place["x"] + 9, place["y"] + 9)
    for count in 1, 2:  # The second click of a double click comes when the next row has moved up.
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#zone-list li")).to_have_count(2)
    page.click("#toasts .undo")
    expect(page.locator("#zone-list li")).to_have_count(3)
    assert names(sent(page)) == ["adjust"] * 2
    page.click("#zones-reset")
    page.keyboard.press("Enter")  # Cancel has the focus.
    page.click("#zones-reset")
    assert not sent(page)
    page.click("dialog.question .primary")
    told(page, "The config's zones are back")
    assert not zone_names(box)
    page.keyboard.press("Control+z")
    wait_for(lambda: sorted(zone_names(box)) == ["a", "b", "c"], "the zones to come back")


def test_the_configs_zones_are_told_from_drawn_ones_and_never_copied(box, lobby):
    def stored():
        changes = box.daemon.status()["zones"]["lobby"]
        return [[zone["name"] for zone in changes[key]] for key in ("drawn", "disabled")]

    lobby.click("#tabs [value=zones]")
    expect(lobby.locator("#pan")).to_contain_text("°")
    lobby.click("#zone-tools [value=exclude]")
    draw(lobby, (0.6, 0.1), (0.8, 0.3))
    origins = lobby.locator("#zone-list span")
    expect(origins).to_contain_text(["From the config:", "Drawn:"])
    assert stored() == [["Exclusion 1"], []]
    lobby.click("#zone-list button >> text=Disable")
    expect(origins).to_contain_text(["From the config, disabled:", "Drawn:"])
    assert stored() == [["Exclusion 1"], ["desk"]]
    lobby.click("#zone-list button >> text=Enable")
    expect(origins).to_contain_text(["From the config:", "Drawn:"])
    assert stored() == [["Exclusion 1"], []]


def test_storing_a_preset_asks_and_nothing_stays_armed(box, lobby):
    lobby.click("#store")
    lobby.keyboard.press("Escape")
    expect(lobby.locator("dialog.question")).to_have_count(0)
    with lobby.expect_response(re.compile("preset$")):
        lobby.keyboard.press("3")
    assert sent(lobby) == [{"request": "preset", "number": 3}]
    lobby.click("#store")
    lobby.keyboard.type("2\n")
    told(lobby, "This pose is now preset 2")
    lobby.click("#store")
    lobby.keyboard.type("4")
    lobby.evaluate("location.hash = 'main'")
    expect(lobby.locator("dialog.question")).to_have_count(0)
    assert sent(lobby) == [{"request": "preset", "number": 2, "store": True}]


def test_settings_show_the_value_in_force_and_whose_it_is(box, page):
    page.click("#tabs [value=tuning]")
    expect(page.locator("#tuning h2")).to_have_text(["This camera: main", "The whole machine: all 2 cameras"])
    expect(page.locator("#set-failure_threshold")).to_have_value("0.35")
    expect(page.locator("#set-threshold")).to_have_value("0.75")
    tab_to(page, "#set-threshold")
    page.keyboard.press("ArrowRight")
    wait_for(
        lambda: box.daemon.status()["overrides"].get("detection.threshold") == 0.76, "a stricter threshold"
    )
    page.click("#tuning button:visible")
    expect(page.locator("#set-threshold")).to_have_value("0.75")
    page.select_option("#set-choose", "central")
    expect(page.locator("#events")).to_contain_text('cameras.main.tracking.choose = "central"')
    page.click("#cameras [value=lobby]")
    expect(page.locator("#set-choose")).to_have_value("largest")
    expect(page.locator("#events")).to_contain_text("detection.threshold = 0.76")
    expect(page.locator("#events")).not_to_contain_text("cameras.main")


def test_style_shot_and_group_are_chosen(box, page):
    for key, value in (wanted := {"style": "tight", "shot": "full"}).items():
        page.select_option(f"#set-{key}", value)
    wait_for(lambda: wanted.items() <= box.daemon.status()["config"]["cameras"]["main"]["control"].items())
    track, _ = bystander(box)
    page.click(f"#tracks li:has([value='{track}']) .group")
    box.daemon.next(Tracks, lambda tracks: len(tracks.targets) == 2 and track in tracks.targets)
    page.click("#afresh")
    page.select_option("#set-frame", "group")
    expect(page.locator("#reason")).to_have_text(re.compile(r"people \d+, \d+, \d+"))


def test_shift_hurries_a_held_arrow_and_enter_holds_the_zoom(lobby):
    def while_held(axis, *keys):
        """The last speed that was sent after each key went down."""
        speeds = []
        for key in keys:
            sent(lobby)
            lobby.keyboard.down(key)
            lobby.wait_for_timeout(300)
            speeds += [command[axis] for command in sent(lobby) if axis in command][-1:]
        for key in keys:
            lobby.keyboard.up(key)
        return len(speeds) == len(keys) and "stop" in names(sent(lobby)) and speeds

    wait_for(
        lambda: (pan := while_held("pan", "ArrowLeft", "Shift")) and pan[1] < 2 * pan[0] < 0, "a faster move"
    )
    tab_to(lobby, "[data-zoom='1']")
    assert wait_for(lambda: while_held("zoom", "Enter"), "a zoom") == [0.5]


def test_every_control_is_reached_by_tab_and_boxes_and_zones_are_drawn_by_keys(box, page):
    unreached = """() => [...document.querySelectorAll("button, input, select, a, [tabindex='0']")]
        .filter((node) => node.checkVisibility() && !node.disabled && !node.reached).length"""
    page.evaluate("addEventListener('focusin', ({ target }) => (target.reached = true))")
    wait_for(lambda: page.keyboard.press("Tab") or not page.evaluate(unreached), "Tab to reach everything")

    def draw_by_keys(button):
        tab_to(page, button)
        for key in "Enter", "Shift+ArrowUp", "Enter", "Shift+ArrowRight", "Shift+ArrowUp", "Enter":
            page.keyboard.press(key)
        expect(page.locator(button)).to_be_focused()

    draw_by_keys("#box")
    assert [command["box"][0] for command in sent(page) if command["request"] != "resume"] == [
        pytest.approx(320, abs=1)
    ]
    tab_to(page, "#tabs [value=zones]")
    page.keyboard.press("Enter")
    draw_by_keys("#zone-tools [value=start]")
    wait_for(lambda: zone_names(box) == ["Start 1"], "the zone")


def test_axe_finds_nothing_serious(box, page):
    box.adjust(ZONES, THREE_ZONES)
    page.click("#pause")
    assert violations(page) == []
    for panel in "zones", "tuning", "health":
        page.click(f"#tabs [value={panel}]")
        assert violations(page, "#panels") == []
    page.click("#store")
    assert violations(page) == []


FITS = """() => {
    const inWindow = ({ left, top, right, bottom }) =>
        left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    const uncovered = (node, { x, y, width, height }) =>
        node.parentElement.contains(document.elementFromPoint(x + width / 2, y + height - 4));
    const hidden = ["#mode", "#pause", "#resume", "#picture", "#pad"].filter((selector) => {
        const node = document.querySelector(selector);
        return !inWindow(node.getBoundingClientRect()) || !uncovered(node, node.getBoundingClientRect());
    });
    const crowded = [...document.querySelectorAll(".toolbar, button, #pose div, #activity")]
        .filter((node) => node.scrollWidth > node.clientWidth + 1 && !node.closest("#views"));
    return [...hidden, ...crowded.map((node) => node.outerHTML), document.documentElement.scrollWidth];
}"""


def test_the_state_the_picture_and_the_pad_are_on_screen_together_at_every_size(box, browser):
    box.console.act("stop")
    with new_tab(browser, phone()) as page:
        expect(show(box.console, page).locator("#resume")).to_be_visible()
        for width, height in (320, 568), (568, 320), (390, 844), (844, 390), (768, 1024), (1024, 600):
            page.set_viewport_size({"width": width, "height": height})
            comes_to(lambda: page.evaluate(FITS), [width])
    with new_tab(browser, desk(1366, 650)) as page:
        track, _ = bystander(box)
        box.console.act("follow", track=track)
        expect(show(box.console, page).locator("#tracks li")).to_have_count(3)
        expect(page.locator(f"#tracks li:first-child [value='{track}']")).to_be_in_viewport(ratio=1)
        comes_to(lambda: page.evaluate(FITS), [1366])


def test_firefox_plays_the_video_and_operates_the_camera(box):
    def until(gesture, condition):
        """A command may miss its deadline on a loaded machine."""
        wait_for(lambda: condition() or gesture(), "the command to act")

    since = len(box.daemon.messages)
    with firefox() as browser:
        browser.call("/url", url=box.console.url)
        wait_for(
            lambda: "640×360" in browser.text("#format") and "target" in browser.text("#tracks"), "video"
        )
        until(lambda: browser.press("s"), lambda: browser.text("#mode") == "Held by hand")
        until(lambda: browser.click("#pause"), lambda: browser.text("#mode") == "Paused")
        x, y, width, height = browser.evaluate("Object.values(picture.getBoundingClientRect().toJSON())")[:4]
        corners = [(x + share * width, y + share * height) for share in (0.6, 0.7)]
        until(
            lambda: browser.drag(*corners),
            lambda: box.daemon.seen(Event, lambda e: "drew a box" in e.reason, since),
        )
