"""From what is plugged in, and what the user has named, to the cameras of a new config."""

from collections.abc import Callable
from contextlib import suppress

from foveate.config.model import DEFAULT_CAMERA
from foveate.errors import FoveateError, UsageError
from foveate.ptz.address import PtzAddress, device_address, parse_ptz
from foveate.ptz.probe import probe, scan, stream_uri
from foveate.ptz.registry import drivers_on
from foveate.tools.setup import devices, network_heads, v4l2
from foveate.tools.setup.config_template import ConfigTemplate
from foveate.tools.setup.daemons import Daemons
from foveate.video.source import Source, check_source, parse_source

PLACEHOLDER = "/dev/video0"
# Many fixed webcams offer a pan of ±10°, which only shifts a crop of their sensor.
_MIN_MOTOR_PAN_DEG = 45


class Discovery:
    """It asks no host but one that the user names, and tells `say` what it finds as it goes."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._daemons = Daemons()
        self.complete = True
        """False if no camera was found, so that the config has a placeholder."""

    def cameras(
        self, source: str | None, ptz: str | None, login: tuple[str, str] | None
    ) -> list[ConfigTemplate]:
        named = None if source is None else parse_source(source)
        if host := network_heads.bare_host(ptz):
            found, notes = network_heads.head_on(host, self._daemons, [])
            self._say(f"On {host}: {'; '.join(notes)}.")
            ptz = str(found)
        head = parse_ptz(ptz or "")
        logs_in = head is not None and head.driver.has_login
        own_login = (head.username, head.password.reveal()) if head and head.username else None
        if named:
            cameras = [self._named(named)]
        elif head and head.driver.names_stream:
            cameras = [ConfigTemplate(DEFAULT_CAMERA, _stream_of(ptz or "", login))]
        elif head and head.driver.transport == "v4l2":
            cameras = [self._named(parse_source(f"v4l2://{head.device}"))]
        else:
            cameras = self._plugged_in(one=head is not None)
        first = cameras[0]
        if login and not (logs_in or (named and named.url)):
            raise UsageError(
                "--username needs a network camera: give --source rtsp://… or a --ptz that has a login."
            )
        if login is None and own_login and first.username and own_login != (first.username, first.password):
            assert named and ptz  # Two logins: each stays in its own address.
            first.source, first.ptz, first.username, first.password = named.location, ptz.strip(), "", ""
        elif chosen := login or own_login:
            first.username, first.password = chosen
        if head and ptz:
            first.head = self._first_head_on(head) if _is_bare_port(ptz) else head
        elif ptz is None and not (named and named.is_file):
            self._find_heads(cameras)
        return cameras

    def _named(self, source: Source) -> ConfigTemplate:
        if url := source.url:
            bare = url._replace(username="").reveal()
            return ConfigTemplate(DEFAULT_CAMERA, bare, username=url.username, password=url.password.reveal())
        device = None
        try:
            check_source(source)
            if source.kind == "device" and not (device := v4l2.inspect(source.location)):
                self._say(f"{source} gives no pictures. A USB camera's first /dev/video node does.")
        except FoveateError as error:
            self._say(f"Fix this before the first run: {error}")
        return ConfigTemplate(DEFAULT_CAMERA, _config_source(source), device)

    def _plugged_in(self, one: bool) -> list[ConfigTemplate]:
        found: list[tuple[str, v4l2.VideoDevice | None]] = []
        for path in devices.video_paths():
            try:
                if device := v4l2.inspect(path):
                    self._say(f"Found the camera {device.name} at {path}")
                    found.append((path, device))
            except FoveateError as error:
                self._say(f"Left out: {error}")
        if not found:
            self._say(f"Found no camera on this machine, so the source is a placeholder, {PLACEHOLDER}.")
            self.complete = False
        elif one and len(found) > 1:
            raise UsageError("there are several cameras. Name the one on that head with --source.")
        return [
            ConfigTemplate(
                f"camera{number}" if number > 1 else DEFAULT_CAMERA,
                _config_source(parse_source(f"v4l2://{path}")),
                device,
            )
            for number, (path, device) in enumerate(found or [(PLACEHOLDER, None)], 1)
        ]

    def _find_heads(self, cameras: list[ConfigTemplate]) -> None:
        for camera in cameras:
            camera.head = self._usb_head(camera.device) if camera.device else None
        if not (headless := [camera for camera in cameras if not camera.head]):
            return
        ports = devices.serial_devices()
        heads = [head for port in ports if port.is_adapter for head in self._scan(port.path)]
        if not heads and (others := [port.path for port in ports if not port.is_adapter]):
            listed = ", ".join(others[:4]) + ", …" * (len(others) > 4)
            self._say(f"Only USB adapters are asked for heads. For one on {listed}, give --ptz {others[0]}")
        # A head that turns some other camera would never see its target move, so a guess is only offered.
        grabbers = [camera for camera in headless if camera.device and camera.device.analogue_inputs]
        likely = grabbers or [camera for camera in headless if camera.device or not self.complete]
        if len(heads) == len(likely) == 1:
            likely[0].head = heads[0]
        elif heads:
            self._say("It is unclear which head carries which camera: choose among the config's comments.")
            for camera in headless:
                camera.other_heads = heads

    def _usb_head(self, device: v4l2.VideoDevice) -> PtzAddress | None:
        head = device_address(drivers_on("v4l2")[0], device.path)
        if held := self._daemons.steering(head):
            return held.head
        if self._daemons.unknown:
            return None
        with suppress(FoveateError):
            pan = probe(head).profile.pan
            if pan.max_deg - pan.min_deg >= _MIN_MOTOR_PAN_DEG:
                self._say(f"{device.name} turns by itself, over USB.")
                return head
        return None

    def _first_head_on(self, typed: PtzAddress) -> PtzAddress:
        first, *rest = self._scan(devices.lasting_name(typed.device)) or [typed]
        if rest:
            self._say("The first of these heads is used. Change `?address=` for another.")
        return first

    def _scan(self, port: str) -> list[PtzAddress]:
        if (held := self._daemons.steering(device_address(drivers_on("serial")[0], port))) and held.head:
            self._say(f"The running daemon steers {held.head}")
            return [held.head]
        if self._daemons.unknown:
            self._say(f"Left {port} alone, as a daemon may be using it: {self._daemons.unknown}")
            return []
        # A pseudo-terminal is held open by whatever serves it.
        if not devices.is_pseudo_terminal(port) and (holder := devices.holder(port)):
            self._say(f"Left {port} alone: {holder} has it open.")
            return []
        self._say(f"Asking for heads on {port} …")
        try:
            heads = scan(port)
        except FoveateError as error:
            self._say(f"  {error}")
            return []
        for head in heads:
            self._say(f"  found {head}")
        if not heads:
            self._say("  none answers: check the head's power and its cable.")
        return heads


def _is_bare_port(ptz: str) -> bool:
    return ptz.strip().startswith(("/", "~", ".")) and "?" not in ptz


def _config_source(source: Source) -> str:
    """So that it means the same in a config, wherever that lies."""
    if source.kind == "device":
        path = devices.lasting_name(source.location)
        return path if parse_source(path).kind == "device" else f"v4l2://{path}"
    return str(source)


def _stream_of(ptz: str, login: tuple[str, str] | None) -> str:
    head = parse_ptz(ptz, *login or ())
    assert head
    try:
        uri = stream_uri(head)
    except FoveateError as error:
        raise FoveateError(f"{error}. With --source, the camera is not asked for its stream.") from None
    parse_source(uri)
    return uri
