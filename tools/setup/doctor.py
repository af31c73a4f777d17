"""All the checks of a config, in the order in which a newcomer would fix them."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from foveate.config import Camera, Config, load, overrides, single_camera
from foveate.errors import FoveateError, UsageError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.probe import scan
from foveate.ptz.profile import HeadProfile
from foveate.ptz.transcript import CAMERA, RecordedLink, Transcript
from foveate.tools.service_files import SERVICE_CONFIG, SERVICE_STATE_DIR
from foveate.tools.setup import config_file, network_heads
from foveate.tools.setup.checks import box, permissions
from foveate.tools.setup.checks.alerts import check_alerts
from foveate.tools.setup.checks.calibration import check_calibration
from foveate.tools.setup.checks.clips import check_clips
from foveate.tools.setup.checks.finding import Finding
from foveate.tools.setup.checks.head import check_head
from foveate.tools.setup.checks.movement import HeadTrial
from foveate.tools.setup.checks.program import check_program
from foveate.tools.setup.checks.source import check_source
from foveate.tools.setup.daemons import Daemons


class Doctor:
    def __init__(
        self,
        path: Path | None,
        source: str | None,
        ptz: str | None,
        move: bool = False,
        spare_preset: int | None = None,
    ) -> None:
        """Without arguments, check the config in the working folder, or else the service's."""
        if spare_preset is not None and not move:
            raise UsageError("--spare-preset needs --move.")
        self._move, self._spare_preset = move, spare_preset
        self.transcripts: list[Transcript] = []
        """Of every link that was opened."""
        named = source is not None or ptz is not None
        if named and path is not None:
            raise UsageError("give either a config file, or --source, --ptz or both.")
        if not named and path is None:
            path = next(filter(os.path.lexists, (config_file.DEFAULT, SERVICE_CONFIG)), None)
        self._path = path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own may raise)
        self._source, self._ptz = source, ptz
        self._as_service = bool(
            self._path and os.path.realpath(self._path) == os.path.realpath(SERVICE_CONFIG)
        )
        if self._as_service:
            os.environ.setdefault("STATE_DIRECTORY", str(SERVICE_STATE_DIR))  # As systemd sets it.
        self._scan = cache(scan)
        self._ring_bytes = 0
        self.next_step = "Write a config with `foveate init`."
        """For when nothing has failed."""

    def findings(self) -> Iterator[Finding]:
        config, lone_head = Config(), None
        if host := network_heads.bare_host(self._ptz):
            try:
                head, notes = network_heads.head_on(host, Daemons(), self.transcripts)
            except FoveateError as error:
                yield Finding("head", "failed", str(error))
                return
            self._ptz = str(head)
            yield Finding("head", "ok", f'{"; ".join(notes)}. Set ptz = "{head}"')
        try:
            config = self._config()
            lone_head = None if config.cameras else parse_ptz(self._ptz or "")
        except UsageError as error:
            closed = self._as_service and not os.access(SERVICE_CONFIG, os.R_OK)
            yield Finding("config", "failed", f"{error}{' Use sudo for the service.' * closed}")
        else:
            yield self._described(config)
        if self._path and config.cameras:
            yield from permissions.check_secrecy(self._path, config)
        daemons = Daemons()
        for status in daemons.statuses:
            yield Finding("daemon", "ok", f"process {status['pid']} is running: {status['summary']}.")
        if daemons.unknown:
            yield Finding("daemon", "warning", f"one is running, but {daemons.unknown}")
        for name, camera in config.cameras.items():
            yield from (found._replace(camera=name) for found in self._camera(name, camera, config, daemons))
        if lone_head:
            findings, profile = check_head(lone_head, daemons, self._scan, self.transcripts)
            yield from findings
            yield from self._trial(lone_head, profile, limited=False)
        yield from check_alerts(config)
        yield box.check_shared_memory(self._ring_bytes)
        yield box.check_model(config)
        yield box.check_state_folder(config, self._as_service)
        idle = not (daemons.statuses or daemons.unknown)
        if idle:
            yield from box.check_console(config)
            yield from () if self._as_service else box.check_runtime_folder()
        if config.cameras:
            start = "sudo systemctl start foveate" if self._as_service else self._command("run")
            self.next_step = f"Start it with `{start}`." if idle else ""

    def _config(self) -> Config:
        if self._source is not None:
            written = single_camera(self._source, self._ptz or "none")
        else:
            written = load(self._path) if self._path else Config()
        return overrides.applied(written, overrides.load())

    def _described(self, config: Config) -> Finding:
        if not config.cameras and self._ptz:
            return Finding("config", "ok", "the command line, with a head and no source.")
        if not config.cameras:
            return Finding(
                "config", "warning", f"there is no {config_file.DEFAULT} here, so no camera is checked."
            )
        names = ", ".join(config.cameras)
        what = self._path or "the command line"
        return Finding("config", "ok", f"{what}, with the camera{'s' * (len(config.cameras) > 1)} {names}.")

    def _camera(self, name: str, camera: Camera, config: Config, daemons: Daemons) -> Iterator[Finding]:
        checked = check_source(name, camera, daemons)
        yield from checked.findings
        self._ring_bytes += 0 if checked.held else box.ring_bytes(camera, checked.frame)
        yield from check_clips(name, config, checked)
        yield from check_program(camera.program)
        head = camera.ptz_address
        findings, profile = check_head(head, daemons, self._scan, self.transcripts)
        yield from findings
        yield from self._trial(head, profile, camera.control.limited)
        if self._as_service:
            yield from permissions.check_for_service(camera, config)
        if head and head.driver.physical:
            if camera.source_address.is_file:
                yield Finding(
                    "calibration",
                    "warning",
                    "a file's picture does not turn with the head, so the head cannot centre what it shows."
                    ' For a file, use ptz = "digital".',
                )
            else:
                which = f" --camera {name}" * (len(config.cameras) > 1)
                yield check_calibration(name, head, profile, self._command("calibrate") + which)

    def _trial(self, head: PtzAddress | None, profile: HeadProfile | None, limited: bool) -> list[Finding]:
        """`profile` is None unless the head has just answered."""
        if not self._move:
            return []
        if head is None or profile is None:
            return [Finding("move", "skipped", "it needs a head that answers, and that no daemon steers.")]
        if limited:
            advice = "To try it regardless, name it with --ptz in place of the config."
            return [Finding("move", "skipped", f"the trial would not keep to the travel limits. {advice}")]
        with closing(RecordedLink(head)) as link:
            self.transcripts.append(link.transcript)
            return HeadTrial(link, CAMERA, self._spare_preset).findings()

    def _command(self, verb: str) -> str:
        if self._path:
            return f"{'sudo ' * self._as_service}foveate {verb} {shlex.quote(str(self._path))}"
        return f"foveate {verb} --source …" + " --ptz …" * bool(self._ptz)  # They may hold passwords.
