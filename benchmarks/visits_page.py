"""How long the console's visits screen takes to open, with 10,000 visits that each have a picture."""

import shutil
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from foveate import paths
from foveate.bus.messages import PathPoint
from foveate.clips import files
from foveate.visits.store import VisitStore
from support.console import daemon_with_console
from support.page import new_tab
from support.video import write_clip
from support.visits import visit

COUNT, APART_S, RUNS = 10_000, 240, 5
_SHOWN_MS = """() => {
    const images = [...document.querySelectorAll("#visits-days img")];
    const inSight = images.filter((image) => image.getBoundingClientRect().top < innerHeight);
    if (images.length) window.listedMs ??= performance.now();
    return images.length && inSight.every((image) => image.naturalWidth) && [listedMs, performance.now()];
}"""


def fill(state_dir):
    visits = [visit(time.time() - APART_S * (n + 1), 60, porch=3.5) for n in range(COUNT)]
    noise = np.random.default_rng(0).integers(256, size=(48, 48, 3), dtype=np.uint8)
    files.make_folder(folder := files.pictures_folder(state_dir, "door"))
    cv2.imwrite(str(picture := state_dir / "picture.jpg"), cv2.resize(noise, (384, 384)))
    for each in visits:
        each.path = [PathPoint(n / 2, 0.123, 0.456) for n in range(120)]
        (folder / f"{each.id}.jpg").hardlink_to(picture)
    with closing(VisitStore(state_dir, "door")) as store:
        store.write(visits)


def open_ms(browser, url):
    """From the start of the navigation, in a new profile: to the list, and to every picture in sight."""
    with new_tab(browser) as tab:
        tab.goto(f"{url}#door/visits", wait_until="commit")
        return tab.wait_for_function(_SHOWN_MS).json_value()


def main():
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_clip(Path(folder, "wall.mp4"), fps=5)
        (config := Path(folder, "foveate.toml")).write_text(
            "[cameras.door]\nsource = 'wall.mp4'\nloop = true\n"
        )
        with (
            closing(playwright.chromium.launch(executable_path=shutil.which("chromium"))) as browser,
            daemon_with_console("run", config) as console,
        ):
            fill(paths.state_dir())
            first, *later = (open_ms(browser, console.url) for _ in range(RUNS + 1))
    listed, pictured = map(median, zip(*later, strict=True))
    print(
        f"{COUNT:,} visits, median of {RUNS}: listed in {listed:.0f} ms, with pictures in {pictured:.0f} ms"
    )
    print(f"The first caller, who loads the web server: {first[0]:.0f} ms and {first[1]:.0f} ms")


if __name__ == "__main__":
    main()
