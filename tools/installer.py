"""The steps that install Foveate as a systemd service."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import foveate
from foveate.atomic_write import ordinary_file, replace_file
from foveate.config import load
from foveate.errors import FoveateError, UsageError
from foveate.tools.models import download
from foveate.tools.models.inventory import is_ready
from foveate.tools.models.service import write_for_service
from foveate.tools.named_files import NamedFile, named_files
from foveate.tools.service_files import SERVICE_CONFIG, SERVICE_MODELS_DIR
from foveate.vision.detectors.model_files import MODELS, ModelFile

USER = "foveate"
UNIT = Path("etc/systemd/system/foveate.service")
CONFIG = SERVICE_CONFIG.relative_to("/")

_SHIPPED_COMMAND = "/opt/foveate/bin/foveate"
SANDBOX_HIDDEN_DIRS = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # By ProtectHome and PrivateTmp.


class InstallStep(NamedTuple):
    text: str
    action: Callable[[], object] | None
    """None where there is nothing to do."""


def unit_text(python: Path, installation: list[Path]) -> str:
    """The shipped unit, made to run this interpreter, and to see its folders from inside the sandbox."""
    text = _shipped("foveate.service").decode().replace(_SHIPPED_COMMAND, f"{_quoted(python)} -P -m foveate")
    hidden = {folder for folder in installation if any(map(folder.is_relative_to, SANDBOX_HIDDEN_DIRS))}
    outermost = sorted(folder for folder in hidden if hidden.isdisjoint(folder.parents))
    mounts = "".join(f"BindReadOnlyPaths={_quoted(folder)}\n" for folder in outermost)
    return text.replace("PrivateTmp=yes\n", f"PrivateTmp=yes\n{mounts}")


def steps(root: Path, config: Path | None, *, overwrite: bool) -> list[InstallStep]:
    """Below any `root` but /, files are written and nothing is run."""
    live = root == Path("/")
    if config is not None:
        load(config)
    installation = [Path(sys.prefix), Path(sys.base_prefix), Path(foveate.__file__).parent]
    unit = unit_text(Path(sys.executable), installation).encode()
    users, passwords = root / "etc/sysusers.d/foveate.conf", root / CONFIG.with_name("passwords")
    found = [
        _write_step(users, _shipped("foveate.sysusers"), 0o644, overwrite),
        _write_step(root / UNIT, unit, 0o644, overwrite),
    ]
    if config is None and (root / CONFIG).exists():
        found.append(InstallStep(f"keep {root / CONFIG}", None))
    else:
        content = config.expanduser().read_bytes() if config else _shipped("foveate.toml")
        found.append(_write_step(root / CONFIG, content, 0o600, overwrite))
    found.append(
        InstallStep(f"make {passwords}, for root alone", partial(passwords.mkdir, 0o700, exist_ok=True))
    )
    models = root / SERVICE_MODELS_DIR.relative_to("/")
    files = list(named_files(config)) if config else []
    copies = {root / CONFIG.parent / file.beside_config: file.path for file in files if file.beside_config}
    found += [_copy_step(source, path, overwrite) for path, source in copies.items()]
    if live:
        # The group may watch, but these can hold passwords. Those in `passwords` arrive as credentials.
        private = [
            root / CONFIG,
            *(path for path, source in copies.items() if source.exists() and passwords not in path.parents),
        ]
        found.append(_command_step("systemd-sysusers", str(users)))
        found += [
            InstallStep(f"give {path} to the user {USER}", partial(shutil.chown, path, USER))
            for path in private
        ]
        found.append(_command_step("systemctl", "daemon-reload"))
    found += [_model_step(model, models / model.file_name) for model in MODELS]
    for source in dict.fromkeys(file.path for file in files if file.in_models_dir):
        found.append(_copy_step(source, models / source.name, overwrite, write_for_service))
    return found + [_left_in_place(file) for file in files if not (file.beside_config or file.in_models_dir)]


def _shipped(name: str) -> bytes:
    return (resources.files("foveate") / "systemd" / name).read_bytes()


def _quoted(path: Path) -> str:
    text = str(path)
    if not text.isprintable() or set(text) & set("\"'\\:$"):
        raise UsageError(
            f"a unit file cannot name {text!r}. Install Foveate in a plainer path, such as /opt."
        )
    return '"' + text.replace("%", "%%") + '"'


def _write_step(path: Path, content: bytes, mode: int, overwrite: bool) -> InstallStep:
    if path.exists() and path.read_bytes() == content:
        return InstallStep(f"keep {path}, which is up to date", None)
    if path.exists() and not overwrite:
        raise FoveateError(
            f"{path} exists, with other content. Nothing was changed; --overwrite replaces it."
        )
    return InstallStep(
        f"{'replace' if path.exists() else 'write'} {path}", partial(replace_file, path, content, mode)
    )


def _write_private(path: Path, content: bytes) -> None:
    replace_file(path, content, 0o600)


def _copy_step(
    source: Path,
    path: Path,
    overwrite: bool,
    write: Callable[[Path, bytes], object] = _write_private,
) -> InstallStep:
    if not source.exists():  # As when sudo looks for a user's own model in root's models folder.
        return InstallStep(
            f"keep {path}"
            if path.exists()
            else f"NOT write {path}, as there is no {source}. Copy it yourself",
            None,
        )
    try:
        content = ordinary_file(source).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {source}, which the config names: {error.strerror}.") from None
    step = _write_step(path, content, 0o600, overwrite)
    return InstallStep(f"copy {source} to {path}", partial(write, path, content)) if step.action else step


def _left_in_place(file: NamedFile) -> InstallStep:
    return InstallStep(
        f"NOT copy {file.path}. In /{CONFIG}, `{file.setting}` must be a full path that the user {USER} can"
        " read, outside home folders and /tmp",
        None,
    )


def _model_step(model: ModelFile, path: Path) -> InstallStep:
    """A model that cannot be had is reported, and is no failure: the service runs without."""
    if path.exists():
        return InstallStep(f"keep {path}", None)
    at_hand = is_ready(model)

    def install() -> None:
        try:
            write_for_service(path, model.path.read_bytes() if at_hand else download.download(model))
        except FoveateError as error:
            print(download.not_installed(model, error), download.how_to_fix([model], sudo=True))

    if at_hand:
        return InstallStep(f"copy {model.path} to {path}", install)
    if download.is_offline():
        return InstallStep(f"leave out {model.title}, since FOVEATE_OFFLINE is set", install)
    return InstallStep(f"download {model.url} to {path}", install)


def _command_step(*command: str) -> InstallStep:
    def run() -> None:
        if subprocess.run(command, check=False).returncode:
            raise FoveateError(f"`{' '.join(command)}` failed. Fix what it reports, and run this again.")

    return InstallStep(f"run `{' '.join(command)}`", run)
