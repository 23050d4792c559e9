"""Print each window's label, with nothing but pyzmq: python plain_pyzmq.py [ENDPOINT]"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5757")
socket.subscribe("window ")

while True:
    topic, body = socket.recv_string().split(" ", 1)
    window = json.loads(body)
    print(f"{window['offset']:.1f} s: {window['label']!r}", flush=True)
