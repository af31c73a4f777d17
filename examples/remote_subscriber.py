"""Print tracks from another machine, with the keys that `foveate bus keys` made.

python remote_subscriber.py tcp://192.0.2.7:5570 daemon.key subscriber.key_secret
"""

import sys

import msgpack
import zmq
from zmq.auth import load_certificate

address, daemon_key, own_key = sys.argv[1:]
socket = zmq.Context().socket(zmq.SUB)
socket.curve_serverkey, _ = load_certificate(daemon_key)
socket.curve_publickey, socket.curve_secretkey = load_certificate(own_key)
socket.connect(address)
socket.subscribe("track/")
while True:
    topic, data = socket.recv_multipart()
    print(topic.decode(), msgpack.unpackb(data)["tracks"], flush=True)
