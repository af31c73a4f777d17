"""Nothing leaves the box, and nothing is written outside our own folders, by us or by any dependency."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.video.convert import to_bgr
from support import every_use
from support.mounts import new_home, unshared
from support.needs import need
from support.pipeline_rig import scene_of
from support.video import write_clip

SENDING = "connect,sendto,sendmsg,sendmmsg"
WRITING = "?open,openat,?creat,?mkdir,mkdirat,?rename,renameat,renameat2,?link,linkat,?symlink,symlinkat"
_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^}]*?"([^"]+)"')
_PATH = re.compile(r'(?:<([^<>]+)>, )?"([^"]+)"')
_DNS_PORT = 53


def addresses(calls):
    """Each host and port that was tried, in vain or not."""
    return {(host, int(port)) for port, host in _ADDRESS.findall(calls)}


def written(calls, folder):
    """Each path that was to be made or changed. `folder` is the working directory."""
    for line in calls.splitlines():
        call = re.match(r"\d+ +(\w+)\(", line)
        if not call or call[1] in SENDING.split(",") or "EEXIST" in line:
            continue
        if not call[1].startswith("open") or re.search("O_WRONLY|O_RDWR|O_CREAT", line):
            yield from (Path(parent or folder, name) for parent, name in _PATH.findall(line))


def labelled_clip(folder):
    camera, aim = SimulatedCamera(scene_of(Route(-3, 2.5).walk_to(9, 8))), Aim(tilt_deg=2, view_deg=30)
    times_s = [number / 30 for number in range(10)]
    folder.mkdir(parents=True)
    write_clip(folder / "video.mp4", [to_bgr(camera.shoot(t_s, aim)) for t_s in times_s])
    rows = (",".join(map(str, camera.truth(t_s, aim)[0].box)) for t_s in times_s)
    (folder / "groundtruth.txt").write_text("\n".join(rows))


def test_no_host_is_tried_and_only_our_folders_are_written(yunet, runtime, tmp_path):
    strace = need(shutil.which("strace"), "needs strace")
    work, home, log = tmp_path / "work", tmp_path / "home", tmp_path / "calls"
    labelled_clip(work / "set/walk")
    unset = ("ORT_", "FOVEATE_OFFLINE", "FOVEATE_STATE_DIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    environment = {
        name: value for name, value in new_home(home).items() if not name.upper().startswith(unset)
    }
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    offline = [*unshared("--net"), "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    traced = [strace, "-f", "--seccomp-bpf", "-qq", "-y", "-s0", f"--trace={SENDING},{WRITING}", "-o", log]
    subprocess.run(
        [*offline, *traced, sys.executable, "-m", every_use.__name__], cwd=work, env=environment, check=True
    )

    calls = log.read_text()
    tried, paths = addresses(calls), set(written(calls, work))
    assert ("127.0.0.1", 8080) in tried and work / "plots/success.png" in paths
    state_dir = home / ".local/state/foveate"
    stored = {path.relative_to(state_dir).parts[0] for path in paths if state_dir in path.parents}
    assert "visits" in stored and not stored & {"pictures", "clips", "faces"}, "none was asked for"
    own = [home / ".cache/foveate", state_dir, runtime, work, "/dev/shm", "/dev/null"]
    strays = {
        str(path)
        for path in paths
        if not any(path.is_relative_to(folder) or path in Path(folder).parents for folder in own)
        and "__pycache__" not in path.parts  # Python's and numba's code, beside its source.
        and not path.match("/proc/self/task/*/comm")  # The name of a thread.
    }
    beyond = {(host, port) for host, port in tried if host != "127.0.0.1" or port == _DNS_PORT}
    assert not beyond and not strays, f"tried {beyond}, and wrote {sorted(strays)}"
