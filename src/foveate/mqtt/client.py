"""An MQTT 5 client that is set up for a broker."""

import ssl

from foveate.errors import UsageError
from foveate.mqtt.settings import BrokerAddress

try:
    from paho.mqtt.client import Client, MQTTv5
    from paho.mqtt.enums import CallbackAPIVersion
except ImportError:
    raise UsageError("MQTT needs paho-mqtt. Install Foveate again with the extra `mqtt`.") from None


def create_client(broker: BrokerAddress, client_id: str = "") -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
    client.username_pw_set(broker.username or None, broker.password.reveal() or None)
    if broker.scheme == "mqtts":
        try:
            client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
        except OSError as error:
            raise UsageError(f"cannot read a certificate from {broker.ca_file}: {error.strerror}.") from None
    return client


def unreachable(broker: BrokerAddress, error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the broker {broker} is not trusted ({error.verify_message}); name its authority's certificate"
        )
    cause = getattr(error, "strerror", None) or error
    return f"cannot reach the broker {broker} ({cause}); check its address, and whether it wants TLS"


def refused(broker: BrokerAddress, reason: object) -> str:
    return f"the broker {broker} refused us ({reason}); check the user name and password"
