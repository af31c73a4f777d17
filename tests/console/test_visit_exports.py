"""Visits as CSV, and a clip's playlist, through the console's real server."""

import asyncio
import csv
import json
from contextlib import closing
from unittest import mock

import pytest
from aiohttp.test_utils import TestClient, TestServer

from foveate import paths
from foveate.clips import files
from foveate.console.auth import Auth
from foveate.console.server import create_app
from foveate.console.settings import ConsoleSettings
from foveate.visits.store import VisitStore
from support.video import write_clip
from support.visits import visit

TOKEN = "a-token-that-is-long-enough"
FIRST, SECOND = visit(1_700_000_000, 30), visit(1_700_000_100, 30, **{"--json": 2.0})


@pytest.fixture
def get(runtime):
    with closing(VisitStore(paths.state_dir(), "door")) as store:
        store.write([FIRST, SECOND])

    async def get(address, token):
        app = create_app(Auth(ConsoleSettings(), TOKEN), mock.MagicMock(), mock.MagicMock())
        async with TestClient(TestServer(app)) as client:
            reply = await client.get(address, headers={"Authorization": f"Bearer {token}"})
            return reply.status, await reply.text()

    return lambda address, token=TOKEN: asyncio.run(get(address, token))


def test_a_name_that_looks_like_an_option_filters_the_table(get):
    status, table = get("/api/visits.csv?zone=--json&since=")
    assert status == 200 and [row["visit"] for row in csv.DictReader(table.splitlines())] == [SECOND.id]


@pytest.mark.parametrize(("query", "cause"), [("help=1", "no parameter"), ("zone=%00", "null")])
def test_a_wrong_parameter_is_named(get, query, cause):
    status, text = get(f"/api/visits.csv?{query}")
    assert status == 400 and cause in text


def test_both_need_the_token(get):
    assert get("/api/visits.csv", "no")[0] == get(f"/api/visits/{FIRST.id}/playlist", "no")[0] == 401


def test_the_playlist_has_each_part_and_each_stretch_of_a_converted_one(get):
    files.make_folder(folder := files.clips_folder(paths.state_dir(), "door"))
    for part, codec, seconds in (1, "libx264", 130), (2, "mpeg4", 130), (3, "mpeg4", 120):
        write_clip(files.part_path(folder, FIRST.id, part), seconds, codec, fps=1)
    files.part_path(folder, FIRST.id, 4).write_bytes(b"damaged")
    pieces = [tuple(piece.values()) for piece in json.loads(get(f"/api/visits/{FIRST.id}/playlist")[1])]
    assert pieces == [(1, 0, False), (2, 0, True), (2, 120, True), (3, 0, True), (4, 0, True)]
    assert json.loads(get(f"/api/visits/{SECOND.id}/playlist")[1]) == []
    assert get("/api/visits/nobody/playlist")[0] == 404
