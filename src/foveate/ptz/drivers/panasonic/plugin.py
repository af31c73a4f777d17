"""Panasonic AW's entry points, and its dissector. Speeds and positions are in the head's own units."""

import re

from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.cgi.plugin import CgiPlugin
from foveate.ptz.drivers.panasonic import codec
from foveate.ptz.drivers.panasonic.driver import PanasonicDriver
from foveate.ptz.plugin import describe_speeds

_WORDS = {
    "#APC": "position?",
    "#PTV": "position and zoom?",
    "#GZ": "zoom?",
    "#O": "power?",
    "#INS": "mounting?",
    "#SWZ": "speed with zoom?",
    "QID": "model?",
    "QSL:B6": "auto tracking?",
    "#SWZ0": "speed with zoom off",
    "OSL:B6:0": "auto tracking off",
    "OSL:B6:1": "auto tracking on",
    r"#AP[CS](\w{4})(\w{4})\w*": r"go to pan \1, tilt \2",
    r"#AXZ(\w{3})": r"zoom to \1",
    r"aPC(\w{4})(\w{4})": r"pan \1, tilt \2",
    r"pTV(\w{4})(\w{4})(...).*": r"pan \1, tilt \2, zoom \3",
    r"gz(...)": r"zoom \1",
    r"(pTS|zS|aPS|axz|s\d)\w*": "done",
    "p[1n]": "power is on",
    r"p\w": "in standby",
    "iNS0": "it stands",
    "iNS1": "it hangs",
    "sWZ0": "speed with zoom is off",
    "sWZ1": "speed with zoom is on",
    "OID:(.+)": r"model \1",
    "[eE]R1.*": "error: unknown command",
    "[eE]R2.*": "error: busy or in standby",
    "[eE]R3.*": "error: out of range",
}


def _in_words(text: str) -> str | None:
    matches = ((re.fullmatch(pattern, text), words) for pattern, words in _WORDS.items())
    return next((match.expand(words) for match, words in matches if match), None)


class PanasonicPlugin(CgiPlugin):
    driver = PanasonicDriver
    stream_path = "/MediaInput/h264/stream_1"

    def describe_request(self, path: str) -> str | None:
        command = codec.command_in(path)
        if match := re.fullmatch(r"#PTS(\d\d)(\d\d)", command):
            pan, tilt = (int(speed) - codec.STILL for speed in match.groups())
            return ", ".join(describe_speeds(pan, tilt)) or "stop"
        if match := re.fullmatch(r"#Z(\d\d)", command):
            speed = int(match[1]) - codec.STILL
            return f"zoom {'in' if speed > 0 else 'out'} {abs(speed)}" if speed else "stop zoom"
        if match := re.fullmatch(r"#([RM])(\d\d)", command):
            return f"{'store' if match[1] == 'M' else 'recall'} preset {int(match[2]) + 1}"
        return _in_words(command)

    def describe_answer(self, answer: CgiAnswer) -> str | None:
        return _in_words(answer.text) if answer.status == 200 else None


PLUGIN = PanasonicPlugin()
