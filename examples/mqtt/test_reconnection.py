"""Run it with `pytest`. It needs mosquitto, mosquitto_pub and `pip install paho-mqtt`."""

import sys
from pathlib import Path

import emud


def test_the_client_reconnects_and_gets_what_it_has_missed(emud_up: emud.Up) -> None:
    run = emud_up("mqtt.yaml")
    device = run["device"]
    device.run([sys.executable, Path(__file__).with_name("client.py"), "broker"])
    device.wait_for_log("subscribed")

    run.partition("device", "broker")
    device.wait_for_log("connection lost")
    run["broker"].exec("mosquitto_pub -t orders -q 1 -m 'open the valve'")
    assert "got" not in device.log

    run.heal()
    device.wait_for_log("got open the valve")
