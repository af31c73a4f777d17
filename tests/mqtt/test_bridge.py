import time
from contextlib import closing

from foveate import logins
from foveate.mqtt.bridge import Bridge
from foveate.mqtt.settings import MqttSettings
from support.streams import serving
from support.waiting import wait_for


def test_after_a_refused_login_the_bridge_waits_for_a_reload():
    tries = []

    def refuse(peer, _):
        tries.append(peer.recv(4096))
        peer.sendall(bytes([0x20, 3, 0, 134, 0]))  # CONNACK: bad user name or password.

    with (
        serving(refuse) as port,
        closing(Bridge(MqttSettings(broker=f"me:wrong@127.0.0.1:{port}"))) as bridge,
    ):
        assert "check the user name and password" in wait_for(lambda: bridge.error)
        time.sleep(1.5)  # Any other failure is followed by a try after a second.
        assert len(tries) == 1
        logins.forget_refusals()
        wait_for(lambda: len(tries) == 2)
