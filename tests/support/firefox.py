"""Headless Firefox, through the few calls of WebDriver that a test needs."""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from support.needs import need
from support.waiting import wait_for


class Firefox:
    def __init__(self, port, program):
        self._port, self._path = port, "/session"
        # Without DNS it reaches none of its maker's services.
        options = {"binary": program, "args": ["-headless"], "prefs": {"network.dns.disabled": True}}
        session = self.call("", capabilities={"alwaysMatch": {"moz:firefoxOptions": options}})
        self._path += f"/{session['sessionId']}"

    def call(self, path, method="POST", **body):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=150)) as connection:
            connection.request(method, self._path + path, json.dumps(body) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
            assert response.status == 200, value
            return value

    def evaluate(self, expression):
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText")

    def click(self, selector):
        (element,) = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/click")

    def press(self, key):
        steps = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def drag(self, start, end):
        """Between two places of the window."""
        there = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end)]
        steps = [there[0], {"type": "pointerDown", "button": 0}, there[1], {"type": "pointerUp", "button": 0}]
        self.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@contextmanager
def firefox():
    program = need(shutil.which("firefox"), "needs Firefox: install the package firefox")
    driver = need(shutil.which("geckodriver"), "needs geckodriver: install it from conda-forge")
    with tempfile.TemporaryDirectory() as home, (log := Path(home, "log")).open("w") as output:
        command = [driver, "--port", "0", "--websocket-port", "0"]
        with subprocess.Popen(command, stdout=output, stderr=output, env={"HOME": home}) as process:
            try:
                listening = wait_for(
                    lambda: re.search(r"Listening on \S+:(\d+)", log.read_text()), "geckodriver"
                )
                browser = Firefox(int(listening[1]), str(Path(program).resolve()))
                try:
                    yield browser
                finally:
                    browser.call("", "DELETE")
            finally:
                process.terminate()
