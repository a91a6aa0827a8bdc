"""The application under test: an MQTT client that keeps its session, and prints what happens."""

import sys

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


def say(line: str) -> None:
    print(line, flush=True)


def subscribe(client: Client, *_: object) -> None:
    client.subscribe("orders", qos=1)


client = Client(CallbackAPIVersion.VERSION2, "device", clean_session=False)
client.on_connect = subscribe
client.on_subscribe = lambda *_: say("subscribed")
client.on_disconnect = lambda *_: say("connection lost")
client.on_message = lambda _client, _data, message: say(f"got {message.payload.decode()}")
client.reconnect_delay_set(min_delay=1, max_delay=1)
client.connect(sys.argv[1], keepalive=1)
client.loop_forever()
