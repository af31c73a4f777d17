import logging
import socket
from contextlib import nullcontext
from unittest.mock import Mock

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from hypothesis import given
from hypothesis import strategies as st

from foveate.config.validation import convert
from foveate.console.auth import Auth
from foveate.console.settings import ConsoleSettings
from foveate.console.tokens import TOKEN_FILE, token_for
from foveate.errors import FoveateError, UsageError

TOKEN = "correct-horse-battery"


def request(headers, path="/api/status", reached="127.0.0.1"):
    transport = Mock(get_extra_info=lambda name, default=None: {"sockname": (reached, 1)}.get(name, default))
    return make_mocked_request("GET", path, headers, transport=transport)


def refused(expected):
    return pytest.raises(web.HTTPForbidden) if expected else nullcontext()


@pytest.mark.parametrize(
    ("host", "foreign"),
    [
        ("127.0.0.1:8470", False),
        ("LocalHost:9000", False),
        ("localhost.", False),
        ("[::1]:8470", False),
        ("", True),
        ("other.example", True),
        ("localhost.other.example", True),
        ("127.0.0.1.other.example:8470", True),
        ("other.example@localhost", True),
        ("192.0.2.7:8470", True),
    ],
)
def test_on_loopback_only_loopback_names_are_ours(host, foreign):
    with refused(foreign):
        Auth(ConsoleSettings(), None).check_origin(request({"Host": host}))


@pytest.mark.parametrize(
    ("host", "foreign"),
    [("192.0.2.7:1", False), ("192.0.2.8", True), ("box.local", False), ("cam.example", False), ("x", True)],
)
def test_on_a_network_it_answers_to_its_address_its_own_name_and_those_listed(host, foreign, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Box")
    auth = Auth(ConsoleSettings(host="0.0.0.0", names=("Cam.example",)), TOKEN)
    with refused(foreign):
        auth.check_origin(request({"Host": host}, reached="192.0.2.7"))


@pytest.mark.parametrize(
    ("path", "headers", "foreign"),
    [
        ("/api/status", {"Origin": "http://localhost:8470", "Sec-Fetch-Site": "same-origin"}, False),
        ("/api/status", {"Origin": "https://localhost:8470"}, False),
        ("/api/status", {"Origin": "http://localhost:8471"}, True),
        ("/api/status", {"Origin": "null"}, True),
        ("/api/status", {"Sec-Fetch-Site": "same-site"}, True),
        ("/api/report", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, True),
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, True),
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, False),
    ],
)
def test_another_site_may_link_to_the_page_and_do_nothing_else(path, headers, foreign):
    with refused(foreign):
        Auth(ConsoleSettings(), None).check_origin(request({"Host": "localhost:8470"} | headers, path))


@given(st.text(st.characters(min_codepoint=32, max_codepoint=0x24F), max_size=30))
def test_no_other_text_passes_for_the_token(text):
    auth = Auth(ConsoleSettings(), TOKEN)
    assert not auth.has_token(request({"Authorization": f"Bearer {text}"}))
    assert not auth.has_token(request({"Sec-WebSocket-Protocol": f"foveate.1, token.{text}"}))


def test_the_token_comes_in_either_header():
    auth = Auth(ConsoleSettings(), TOKEN)
    assert auth.has_token(request({"Authorization": f"bearer {TOKEN}"}))
    assert auth.has_token(request({"Sec-WebSocket-Protocol": f"foveate.1, token.{TOKEN.encode().hex()}"}))


@pytest.mark.parametrize(
    "fields", [{"host": "0.0.0.0"}, {"host": "::"}, {"token_required": True}, {"names": ("cam.example",)}]
)
def test_a_needed_token_is_made_once_kept_private_and_not_logged(fields, tmp_path, caplog):
    caplog.set_level(logging.INFO, "foveate")
    token = token_for(ConsoleSettings(**fields), tmp_path)
    assert len(token) == 32
    assert token_for(ConsoleSettings(**fields), tmp_path) == token
    assert (tmp_path / TOKEN_FILE).stat().st_mode & 0o777 == 0o600
    assert TOKEN_FILE in caplog.text
    assert token not in caplog.text


def test_no_token_is_made_on_loopback_or_beside_a_configured_one(tmp_path):
    assert token_for(ConsoleSettings(), tmp_path) is None
    assert token_for(settings := ConsoleSettings(token=TOKEN), tmp_path) == TOKEN
    assert not list(tmp_path.iterdir())
    assert TOKEN not in repr(settings)


def test_an_emptied_token_file_does_not_open_the_console(tmp_path):
    (tmp_path / TOKEN_FILE).write_text("\n")
    with pytest.raises(FoveateError, match="holds no token"):
        token_for(ConsoleSettings(token_required=True), tmp_path)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"host": "box"}, "IP address"),
        ({"port": 70000}, "65535"),
        ({"token": ""}, "16 to 256"),
        ({"names": ["https://cam.example"]}, "bare host names"),
    ],
)
def test_wrong_settings_are_named(table, complaint):
    with pytest.raises(UsageError, match=complaint):
        convert(table, ConsoleSettings, "console")
