"""Print every track, with nothing but pyzmq and msgpack: python plain_subscriber.py /run/foveate"""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(f"ipc://{sys.argv[1]}/bus.sock")
socket.subscribe("track/")
while True:
    topic, data = socket.recv_multipart()
    message = msgpack.unpackb(data)
    for track in message["tracks"]:
        print(topic.decode(), message["frame"], track["id"], track["state"], track["box"], flush=True)
