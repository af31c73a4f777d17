"""Two people on a stage, webhooks that work, hang and refuse, and a real broker for Home Assistant."""

import io
import itertools
import json
import struct
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

import av
import psutil
import pytest
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.messages import Event, Tracks, Visit
from foveate.bus.requests import Adjust, Reload
from support.broker import Mosquitto
from support.console import Console
from support.daemon import Daemon, alive
from support.discovery import entities, shown
from support.video import write_clip
from support.waiting import wait_for
from support.webhooks import receiving

WORKER, SECRET = "alerts.webhooks", "S3CRET"
ZONE = '<b>"{{ 1 }}"/+/#ü'
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]
CAMERA = """
visits.hidden_s = 1
[cameras.alerts]
source = "{source}"
loop = true
zones = [{{ name = '{zone}', kind = "count", polygon = {whole}, anchor = "head" }}]
"""


@pytest.fixture(scope="module")
def stage(footage, tmp_path_factory):
    """Two seconds of the debate, at a twelfth of its pixel rate."""
    with av.open(footage / "rooms/debate.avi") as video:
        frames = itertools.islice(video.decode(video=0), 0, 60, 3)
        images = [frame.to_ndarray(width=640, height=360, format="bgr24") for frame in frames]
    return write_clip(tmp_path_factory.mktemp("stage") / "stage.mp4", images, fps=10)


def camera(stage, zone=ZONE):
    return CAMERA.format(source=stage, zone=zone, whole=WHOLE)


def hide_everyone(hidden):
    zones = {"drawn": [{"name": "all", "kind": "exclude", "polygon": WHOLE}], "disabled": []}
    ask(Adjust(settings={"cameras.alerts.zones": zones if hidden else None}))


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=120) as response:
        return response.read()


def content(path):
    """A recording is decompressed, as far as it was written."""
    records = []
    if path.suffix == ".mcap":
        with suppress(McapError, struct.error), path.open("rb") as file:
            records.extend(StreamReader(file).records)
    return repr([path.read_bytes(), records])


def test_alerts_get_through_whatever_fails_and_no_secret_shows(runtime, stage, yunet, tmp_path):
    with ExitStack() as stack:
        good, hung, refusing, down = (stack.enter_context(receiving()) for _ in range(4))
        hung.status, refusing.status, down.status = None, 401, 503
        (config := tmp_path / "foveate.toml").write_text(
            f"console.token_required = true\n{camera(stage)}pictures.save = true\nclips.save = true\n"
            "clips.after_s = 1\n"
            + "".join(
                f"[alerts.{name}]\nurl = '{each.url}/{SECRET}?k={SECRET}'\ntoken = '{SECRET}'\n"
                f"zones = ['{ZONE}']\nagain_at_end = true\nmax_per_minute = 0\n"
                for name, each in {"hung": hung, "refusing": refusing, "down": down, "good": good}.items()
            )
        )
        daemon = stack.enter_context(Daemon("run", config, "--console-port", 0))
        first = wait_for(lambda: good.taken(event="entered"), "an alert", 150)[0]
        assert first["zone"] == ZONE and ZONE in first["text"] and ZONE in first["visit"]["zones"]
        wait_for(lambda: hung.posts and len(down.posts) > 1, "the other webhooks' tries")

        # A whole visit goes by while the worker is frozen, and it is then killed with all that it had unread.
        hide_everyone(True)
        daemon.next(Tracks, lambda tracks: not tracks.tracks)
        ended = wait_for(lambda: good.taken(id=first["id"].replace("entered", "ended")), "the end's alert")[0]
        assert fetch(ended["picture"]).startswith(b"\xff\xd8") and not ended["visit"]["open"]
        with av.open(io.BytesIO(fetch(ended["clip"]))) as clip:
            assert next(clip.decode(video=0)).width
        wait_for(
            lambda: (daemon.running(WORKER)["drops"] or {}).get("refused", 0) >= 2, "the refusals' count"
        )
        assert len(daemon.seen(Event, lambda event: event.cause == "alert refusing")) == 1
        assert not daemon.seen(Event, lambda event: event.event == "restart" and event.worker == WORKER)
        since = len(daemon.messages)
        (frozen := psutil.Process(daemon.running(WORKER)["pid"])).suspend()
        hide_everyone(False)
        missed = daemon.wait(Event, lambda event: event.event == "entered", since).visit
        hide_everyone(True)
        daemon.wait(Visit, lambda visit: (visit.id, visit.phase) == (missed, "ended"))
        with suppress(psutil.NoSuchProcess):  # The watchdog has done it.
            frozen.kill()
        wait_for(lambda: good.taken(id=f"good.{missed}.ended"), "the missed visit's alerts")
        assert good.taken(id=f"good.{missed}.entered") and len(good.taken(id=first["id"])) == 1

        stored = paths.state_dir() / "alerts.json"
        wait_for(lambda: f"down.{missed}.ended" in stored.read_text(), "the queue on the disk")
        workers, sent = daemon.descendants(), [each["id"] for each in good.taken()]
        outputs = [json.dumps(daemon.status()), *(" ".join(each.cmdline()) for each in alive(workers))]
        daemon.process.kill()
        wait_for(lambda: not alive(workers), "the workers to end")
        assert "key=" not in stored.read_text()

        down.status = 200
        again = stack.enter_context(Daemon("run", config, "--console-port", 0))
        wait_for(lambda: down.taken(id=f"down.{missed}.ended"), "the queue to empty", 150)
        assert down.taken()[0]["id"] == sent[0].replace("good", "down") and down.taken()[0]["picture"]
        assert again.interrupt() == 0
        for each in daemon, again:
            outputs += [each.output, repr(each.messages)]
        files = [path for path in runtime.parent.rglob("*") if path.is_file()]
        outputs += map(content, files)
        assert any(f"{good.url}/***" in content(path) for path in files if path.suffix == ".mcap")
        assert not [text[:200] for text in outputs if SECRET in text or "Traceback" in text]


@contextmanager
def retained_by(broker):
    """A client, and a function that gives the latest payload of each topic that has one."""
    latest = {}

    def retained():
        while not heard.empty():
            message = heard.get()
            latest[message.topic] = message.payload
        return {topic: payload for topic, payload in latest.items() if payload}

    with broker.client("#") as (client, heard):
        yield client, retained, latest


def test_home_assistant_is_shown_each_camera_as_it_is(runtime, stage, yunet, tmp_path):
    def configure(zone, more, on="true"):
        config.write_text(
            f"{camera(stage, zone)}{more}\n[mqtt]\nbroker = '{broker.url}'\nbox = 'box.example'\n"
            f"password_file = '{broker.password_file}'\nhome_assistant = {on}\ncommands = true"
        )

    def shows(name, condition):
        wait_for(lambda: condition(shown(retained()).get(("alerts", name))), name, 150)

    def names():
        return {name for _, name in entities(retained())}

    config = tmp_path / "foveate.toml"
    with Mosquitto(tmp_path) as broker, retained_by(broker) as (client, retained, latest):
        configure(ZONE, "pictures.save = true\nptz = 'digital'")
        with Daemon("run", config) as daemon:
            shows(f"{ZONE} occupancy", lambda state: state == b"ON")
            shows("People", lambda state: state and int(state))
            shows("Last visit", lambda state: state and state.startswith(b"\xff\xd8"))
            switch = entities(retained())["alerts", "Following"]
            for position in "off", "on":
                client.publish(switch["command_topic"], switch[f"payload_{position}"])
                shows("Following", lambda state, wanted=switch[f"state_{position}"]: state == wanted.encode())
            with broker.frozen():
                hide_everyone(True)
                daemon.next(Tracks, lambda tracks: not tracks.tracks)
            shows(f"{ZONE} occupancy", lambda state: state == b"OFF")
            latest.clear()
            client.publish("homeassistant/status", "online")
            wait_for(lambda: len(names()) == 6, "the configs again")
            shows("Last visit", bool)
            assert daemon.interrupt() == 0 and "Traceback" not in daemon.output
        wait_for(lambda: set(shown(retained()).values()) == {None}, "all to be unavailable")

        configure("gate", "")
        with Daemon("run", config) as daemon:
            wait_for(
                lambda: names() == {"Occupancy", "People", "gate occupancy", "gate people"}, "removal", 150
            )
            wait_for(lambda: not [t for t in retained() if t.endswith(("picture", "following"))], "removal")
            configure("door", "")
            ask(Reload())
            wait_for(
                lambda: names() == {"Occupancy", "People", "door occupancy", "door people"}, "the reload"
            )
            configure("door", "", on="false")
            ask(Reload())
            wait_for(
                lambda: not [t for t in retained() if "/camera/" in t or t.endswith("config")], "the end"
            )


def test_with_nothing_set_a_visit_opens_no_socket_and_leaves_no_picture(runtime, stage, yunet, tmp_path):
    (config := tmp_path / "foveate.toml").write_text(camera(stage))
    with Daemon("run", config, "--console-port", 0) as daemon:
        console = Console(daemon)
        entered = daemon.wait(Event, lambda event: event.event == "entered")
        hide_everyone(True)
        daemon.wait(Visit, lambda visit: (visit.id, visit.phase) == (entered.visit, "ended"))
        kinds = {row["kind"] for row in daemon.workers().values()}
        assert kinds == {"capture", "tracking", "detection", "recorder", "console"}
        processes = [psutil.Process(daemon.process.pid), *daemon.descendants()]
        sockets = [each for process in processes for each in process.net_connections("inet")]
        assert [(f"{each.laddr.ip}:{each.laddr.port}", each.status) for each in sockets] == [
            (console.host, psutil.CONN_LISTEN)
        ]
        assert daemon.interrupt() == 0
    files = [path for path in paths.state_dir().rglob("*") if path.is_file()]
    assert {path.relative_to(paths.state_dir()).parts[0] for path in files} == {
        "recordings",
        "visits",
        "overrides.json",
    }
    assert not [path for path in files if "JFIF" in content(path)]
