"""Pass decisions to music software as OSC: python osc_bridge.py [ENDPOINT] [UDP_PORT]

Needs `pip install python-osc`. Sends to this machine, by default on port 9000:

    /dlsm/label  label           the window's decision
    /dlsm/score  class, 0..1     for every class, with each window
    /dlsm/level  dBFS
    /dlsm/event  label, 1 or 0   a passage starts or ends
"""

import sys

from pythonosc.udp_client import SimpleUDPClient

from dlsm_live import Event, Subscriber, Window

endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5757"
osc = SimpleUDPClient("127.0.0.1", int(sys.argv[2]) if len(sys.argv) > 2 else 9000)

with Subscriber(endpoint, topics=["window", "event"]) as stream:
    for message in stream:
        if isinstance(message, Window):
            osc.send_message("/dlsm/label", message.label)
            osc.send_message("/dlsm/level", message.level_db)
            for name, score in message.scores.items():
                osc.send_message("/dlsm/score", [name, score])
        elif isinstance(message, Event):
            osc.send_message("/dlsm/event", [message.label, int(message.state == "start")])
