"""Canon XC's entry points, and its dissector. Speeds and positions are in the head's own units."""

from urllib.parse import parse_qsl

from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.cgi.plugin import CgiPlugin
from foveate.ptz.drivers.canon import codec
from foveate.ptz.drivers.canon.driver import BUSY_CODES, REFUSAL_CODES, STANDBY_CODES, CanonDriver

_INQUIRIES = {codec.ASK_POSE: "position and zoom?", codec.ASK_ALL: "model and limits?"}
_ERRORS = dict.fromkeys(STANDBY_CODES, "it is in standby") | BUSY_CODES | REFUSAL_CODES


class CanonPlugin(CgiPlugin):
    driver = CanonDriver
    stream_path = "/rtpstream/config1"

    def describe_request(self, path: str) -> str | None:
        if "info.cgi" in path:
            return _INQUIRIES.get(path, "state?")
        given = {name.removeprefix("c.1."): value for name, value in parse_qsl(path.partition("?")[2])}
        if "p" in given:
            return f"{'store' if 'preset/set' in path else 'recall'} preset {given['p']}"
        words = ["stop preset"] if given.get("p.action") == "stop" else []
        for axis, directions in codec.DIRECTIONS.items():
            if (value := given.get(axis)) in directions:
                words.append(f"{value} {given.get(f'{axis}.speed.dir', '')}".strip())
            elif value:
                words.append(f"stop {axis}" if value == "stop" else f"{axis} to {value}")
        return ", ".join(words)

    def describe_answer(self, answer: CgiAnswer) -> str | None:
        if answer.code != "0":
            return answer.code and f"error {answer.code}: {_ERRORS.get(answer.code, 'unknown')}"
        items = codec.items_in(answer.text)
        return (
            ", ".join(f"{key} {items[key]}" for key in ("type", *codec.DIRECTIONS) if key in items) or "done"
        )


PLUGIN = CanonPlugin()
