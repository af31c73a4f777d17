"""`/api/visits`, through the console's real server."""

import asyncio
from contextlib import closing
from unittest import mock

import pytest
from aiohttp.test_utils import TestClient, TestServer

from foveate import paths
from foveate.clips.files import pictures_folder
from foveate.console.auth import Auth
from foveate.console.server import create_app
from foveate.console.settings import ConsoleSettings
from foveate.visits.store import VisitStore
from support.visits import visit

T, TOKEN = 1_700_000_000, "a-token-that-is-long-enough"
VISITS = [visit(T + 60 * n, 30, "pq"[n % 2], n, **{"<b>&": 2.0} if n == 3 else {}) for n in range(7)]


@pytest.fixture
def get(runtime):
    with closing(VisitStore(paths.state_dir(), "p")) as store:
        store.write(VISITS)

    async def get(address, token):
        app = create_app(Auth(ConsoleSettings(), TOKEN), mock.MagicMock(), mock.MagicMock())
        async with TestClient(TestServer(app)) as client:
            reply = await client.get(address, headers={"Authorization": f"Bearer {token}"})
            body = await (reply.json() if reply.content_type == "application/json" else reply.read())
            return reply.status, body, reply.headers

    return lambda address, token=TOKEN: asyncio.run(get(address, token))


def test_pages_run_from_the_newest_and_link_to_the_next(get):
    address, pages = "/api/visits?limit=3&camera=p", []
    while address:
        _, page, headers = get(address)
        pages.append([each["track"] for each in page])
        address = headers.get("Link", "<>").partition(">")[0][1:]
    assert pages == [[6, 4, 2], [0]] and headers["X-Total-Count"] == "4"


@pytest.mark.parametrize(
    ("query", "tracks"),
    [
        (f"since={T + 80}&until={T + 180}", [3, 2, 1]),
        ("since=2023-11-14T23:14:40+01:00&until=2023-11-14T22:16:20Z", [3, 2, 1]),
        ("zone=%3Cb%3E%26", [3]),
        ("camera=r&since=&zone=", []),
    ],
)
def test_it_filters_by_time_camera_and_zone(get, query, tracks):
    assert [each["track"] for each in get(f"/api/visits?{query}")[1]] == tracks


@pytest.mark.parametrize(
    "query", ["since=soon", "until=1e99", "limit=0", "before=x", "camra=p", "signed=x", f"since={T}&until=0"]
)
def test_a_wrong_parameter_is_refused_by_name(get, query):
    status, body, _ = get(f"/api/visits?{query}")
    assert status == 400 and query.partition("=")[0] in body["error"]


def test_visits_need_the_token_and_so_does_a_picture_unless_its_address_was_asked_for_signed(get):
    address = f"/api/visits/{VISITS[0].id}"
    assert [get(each, "wrong")[0] for each in ("/api/visits", address)] == [401, 401]
    assert get("/api/visits/none")[0] == 404 and get(address)[1]["picture"] is None
    (folder := pictures_folder(paths.state_dir(), "p")).mkdir(parents=True)
    (folder / f"{VISITS[0].id}.jpg").write_bytes(b"jpeg")
    for plain in get(address)[1]["picture"], get("/api/visits")[1][-1]["picture"]:
        assert get(plain, "")[0] == 401 and get(plain)[:2] == (200, b"jpeg")
    for signed in get(f"{address}?signed=1")[1], get("/api/visits?signed=1")[1][-1]:
        assert get(signed["picture"], "")[:2] == (200, b"jpeg")
