"""Three daemons and a real broker."""

import json
from contextlib import ExitStack
from itertools import pairwise

import pytest

from foveate.bus.messages import Event, Tracks
from foveate.mqtt.fleet_status import list_boxes
from foveate.mqtt.settings import parse_broker
from support.broker import PASSWORD, Mosquitto
from support.daemon import Daemon, foveate, fresh_places
from support.video import write_clip
from support.waiting import wait_for


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="module")
def boxes(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_clip(folder / "clip.mp4", 30)
    settings = {
        "north": f"broker = '{broker.url}'\ncommands = true",
        "south": f"broker = '{broker.tls_url}'\nca_file = '{broker.ca_file}'",
        "west": f"broker = '{broker.url}'",
    }
    with ExitStack() as stack:
        daemons = {}
        for name, lines in settings.items():
            (config := folder / f"{name}.toml").write_text(
                f"cameras.{name}-door.source = 'clip.mp4'\nrecording.enabled = false\n"
                f"[mqtt]\nbox = '{name}'\npassword_file = '{broker.password_file}'\n{lines}"
            )
            stack.enter_context(fresh_places())
            daemons[name] = stack.enter_context(Daemon("run", config, "--loop"))
        for daemon in daemons.values():
            daemon.wait(Tracks)
        wait_for(lambda: all(online(broker).get(name) for name in daemons), "the boxes")
        yield daemons


def online(broker):
    return {box["box"]: box["online"] for box in list_boxes(parse_broker(broker.url, password=PASSWORD))}


def status(broker, *options):
    return foveate("status", "--broker", broker.url, "--password-file", broker.password_file, *options).stdout


def test_every_box_and_camera_is_in_one_status(broker, boxes):
    listed = json.loads(status(broker, "--json"))["boxes"]
    assert [(box["box"], box["cameras"][0]["name"]) for box in listed] == [(n, f"{n}-door") for n in boxes]
    assert "3 of 3 machines online" in status(broker)


def test_tracks_are_limited_in_rate(broker, boxes):
    with broker.client("foveate/south/track/south-door") as (_, heard):
        times_ns = [json.loads(heard.get(timeout=60).payload)["ready_ns"] for _ in range(3)]
    assert all(later - earlier >= 5e8 for earlier, later in pairwise(times_ns))


def test_commands_count_only_where_enabled_and_never_when_retained(broker, boxes):
    follow = json.dumps({"request": "follow", "box": [10, 10, 30, 30]})
    with broker.client("foveate/+/answer") as (client, heard):

        def answer(command, **options):
            client.publish("foveate/north/command", command, **options)
            message = heard.get(timeout=60)
            assert message.topic == "foveate/north/answer"
            return json.loads(message.payload)

        client.publish("foveate/west/command", follow)
        assert "retained" in answer(follow, retain=True)["error"]
        for forbidden in ('{"request": "reload"}', "[" * 3000, b"\xff"):
            assert "malformed" in answer(forbidden)["error"]
        assert not boxes["north"].seen(Tracks, lambda message: message.target is not None)
        with broker.client("foveate/north/event/north-door") as (_, events):
            assert answer(follow)["ok"]
            wait_for(lambda: json.loads(events.get(timeout=60).payload)["event"] == "acquired", "the event")
    assert not boxes["west"].seen(Tracks, lambda message: message.target is not None)


@pytest.mark.parametrize(("url", "says"), [("url", "user name and password"), ("tls_url", "not trusted")])
def test_a_broker_that_cannot_be_used_gets_one_message(broker, url, says):
    done = foveate("status", "--broker", getattr(broker, url))
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and says in done.stderr


def test_a_restart_of_the_broker_disturbs_no_tracking_and_the_bridges_come_back(broker, boxes):
    north, before = boxes["north"], len(boxes["north"].messages)
    broker.__exit__()
    north.wait(Event, lambda event: (event.event, event.worker) == ("fault", "mqtt"), before)
    first = north.next(Tracks)
    north.next(Tracks, lambda message: message.seq > first.seq + 10)
    broker.__enter__()
    wait_for(lambda: online(broker) == dict.fromkeys(boxes, True), "the bridges")
    assert {later.seq - earlier.seq for earlier, later in pairwise(north.seen(Tracks, since=before))} == {1}
    assert not north.seen(Event, lambda event: event.event == "restart") and PASSWORD not in north.output


def test_a_killed_box_and_a_stopped_one_show_as_offline(broker, boxes):
    boxes["west"].process.kill()
    assert boxes["south"].interrupt() == 0
    wait_for(lambda: online(broker) == {"north": True, "south": False, "west": False}, "the will", 20)
    assert ["west", "west-door", "offline"] in [line.split()[:3] for line in status(broker).splitlines()]
