"""A daemon with two VISCA ports: `stage` on a virtual serial head, and `crop` on the digital one."""

from contextlib import contextmanager

from foveate.bus.messages import Pose
from foveate.sim.live import Setup, VirtualCamera
from support.daemon import Daemon, fresh_places
from support.streams import free_port
from support.video import write_clip

HOST = "127.0.0.2"


@contextmanager
def daemon_with_visca_ports(folder):
    """Yields the daemon, the virtual camera, and each camera's port."""
    ports = {"stage": free_port()}
    while len(set(ports.values())) < 2:
        ports["crop"] = free_port()
    with fresh_places(), VirtualCamera(Setup(scenario="still")) as camera:
        (config := folder / "foveate.toml").write_text(f"""
            console.enabled = false
            [cameras.stage]
            source = "{camera.source}"
            ptz = "{camera.ptz}"
            control.resume_after_s = 2
            visca_port.listen = "{HOST}:{ports["stage"]}"
            [cameras.crop]
            source = "{write_clip(folder / "clip.mp4", fps=10)}"
            loop = true
            ptz = "digital"
            visca_port.listen = "{HOST}:{ports["crop"]}"
            """)
        with Daemon("run", config) as daemon:
            for name in ports:
                daemon.wait(Pose, lambda pose, name=name: pose.sender == name)
                daemon.running(f"visca_port/{name}")
            yield daemon, camera, ports
            assert daemon.interrupt() == 0 and "Traceback" not in daemon.output
