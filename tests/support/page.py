"""The console's page in a browser: tabs of several sizes, and what an operator does in them."""

import base64
import re
import time
from contextlib import closing, contextmanager

import cv2
import numpy as np
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from foveate.bus.messages import Pose
from support.waiting import wait_for


def desk(width=1280, height=800):
    return {"viewport": {"width": width, "height": height}}


def phone(width=360, height=740):
    return desk(width, height) | {"is_mobile": True, "has_touch": True}


RED, GREEN = (125, 107, 255), (193, 227, 79)
"""Of an exclusion zone and of the target, as blue, green and red."""

_WATCH_COMMANDS = """
    window.sent = [];
    window.told = [];
    new MutationObserver((changes) => {
        const added = changes.filter(({ target }) => target.id === "toasts").map((c) => [...c.addedNodes]);
        told.push(...added.flat().map((toast) => toast.textContent));
    }).observe(document, { childList: true, subtree: true });
    addEventListener("DOMContentLoaded", () => {
        document.getElementById("notice")?.style.setProperty("pointer-events", "none");
    });
    const [plainFetch, plainSend] = [fetch, WebSocket.prototype.send];
    const later = (ms) => Number(ms) + (window.graceMs ?? 60000);
    window.fetch = (url, options) => {
        const deadline = options?.headers?.["Foveate-Deadline"];
        if (deadline) options.headers["Foveate-Deadline"] = later(deadline);
        const request = String(url).split("/").at(-1);
        if (options?.method === "POST") sent.push({ request, ...JSON.parse(options.body) });
        return plainFetch(url, options);
    };
    WebSocket.prototype.send = function (text) {
        if (!text.includes("shown")) sent.push(JSON.parse(text));
        plainSend.call(this, text.replace(/(?<="deadline_ms":)\\d+/, later));
    };
"""


@contextmanager
def new_tab(browser, device=None):
    """One that must raise no error, and load nothing from elsewhere.

    A loaded machine can miss a command's deadline, so each is put off by a minute, or by `window.graceMs`.
    It can stall the video too, so the notice of that lets clicks through.
    """
    troubles = []
    with closing(browser.new_context(reduced_motion="reduce", **device or desk())) as context:
        context.add_init_script(_WATCH_COMMANDS)
        tab = context.new_page()
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: troubles.append(error))
        tab.on("console", lambda line: "Content Security Policy" in line.text and troubles.append(line.text))
        yield tab
    assert not troubles


def show(console, tab, address=""):
    """Returns the tab when video plays in it."""
    tab.goto(console.url + address)
    expect(tab.locator("#format")).to_be_visible()
    return tab


def leave(console, tab):
    """No video plays between tests, and the tab keeps its process."""
    tab.goto(f"{console.url}api/choices")
    tab.evaluate("localStorage.clear()")


def sent(page):
    """The commands that the page has sent since the last call, each with its name as `request`."""
    return page.evaluate("sent.splice(0)")


def sent_by(page, gesture):
    """Repeats the gesture until it sends something, since a page whose video has stalled takes none."""
    sent(page)
    return wait_for(lambda: gesture() or sent(page), "a command")


def told(page, pattern):
    """Waits until a passing message has matched, and returns all so far, whether they still show or not."""
    wait_for(lambda: re.search(pattern, "\n".join(page.evaluate("told"))), f"the message {pattern!r}")
    return page.evaluate("told")


def violations(page, within="html"):
    """The serious faults of accessibility that axe-core finds in what is on show.

    The page is live, and axe misjudges what changes under it. A real fault is still there on a second look.
    """
    for _ in range(3):
        found = Axe().run(page, within).response["violations"]
        if not (serious := [fault for fault in found if fault["impact"] in ("serious", "critical")]):
            break
    return [(fault["id"], node["html"]) for fault in serious for node in fault["nodes"]]


def comes_to(read, wanted):
    """Waits until `read()` gives that. A failure shows the last value."""
    deadline = time.monotonic() + 60
    while (last := read()) != wanted:
        assert time.monotonic() < deadline, f"{last!r} never came to {wanted!r}"
        time.sleep(0.05)


def tab_to(page, selector):
    """Presses Tab until that element has the focus."""
    has_focus = "(selector) => document.activeElement.matches(selector)"
    wait_for(lambda: page.keyboard.press("Tab") or page.evaluate(has_focus, selector), f"focus on {selector}")


def canvas(page):
    url = page.evaluate("document.getElementById('picture').toDataURL()")
    return cv2.imdecode(np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8), cv2.IMREAD_COLOR)


def extent(image, colour):
    """The x, y, width and height of what has that colour."""
    return cv2.boundingRect(
        (cv2.absdiff(image, np.full_like(image, colour)).max(axis=2) < 6).astype(np.uint8)
    )


def on_page(page, across, down):
    """A place given in shares of the picture's canvas."""
    box = page.locator("#picture").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, start, end):
    page.mouse.move(*on_page(page, *start))
    page.mouse.down()
    page.mouse.move(*on_page(page, *end))
    page.mouse.up()


def draw(page, start, end, gesture=drag):
    """Draws a box with the tool that is armed."""
    wait_for(lambda: gesture(page, start, end) or not page.locator("#picture.armed").count(), "a drawn box")


def swipe(page, start, end, steps=6):
    """A finger's drag over the picture, which the browser may take for scrolling."""
    session = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(np.linspace(on_page(page, *start), on_page(page, *end), steps)):
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    session.detach()


def hold_at(console, page, pan):
    """Pauses the head there, zoomed out, and returns when the page shows a picture from there."""
    console.act("pause")
    since = len(console.daemon.messages)
    console.act("goto", pan=pan, tilt=0, zoom=1)

    def settled():
        poses = console.daemon.seen(Pose, lambda pose: pose.sender == "main", since)
        recent = [pose for pose in poses if pose.t_ns > poses[-1].t_ns - 5e8]
        there = all(abs(p.pan - pan) + abs(p.tilt) < 0.2 and p.zoom < 1.02 for p in recent)
        return there and len(recent) < len(poses)

    def shown(name):
        return float(page.inner_text(name).replace("−", "-").strip("°–") or "inf")

    wait_for(settled, "the head to settle")
    wait_for(lambda: abs(shown("#pan") - pan) + abs(shown("#tilt")) < 0.3, "the picture from there")
    expect(page.locator("#zoom")).to_have_text("1.0×")
