"""Runs in each drone: broadcasts its name, and prints each other name that it hears, once."""

import os
import socket
import threading
import time

PORT = 4000
name = os.environ["EMUD_NODE"]
radio = socket.socket(type=socket.SOCK_DGRAM)
radio.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
radio.bind(("", PORT))


def announce() -> None:
    while True:
        radio.sendto(name.encode(), ("10.0.255.255", PORT))
        time.sleep(0.1)


threading.Thread(target=announce, daemon=True).start()
known = {name}
while True:
    sender = radio.recv(100).decode()
    if sender not in known:
        known.add(sender)
        print(sender, flush=True)
