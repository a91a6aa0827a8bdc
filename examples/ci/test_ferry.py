"""Tests ferry across an emulated radio link. Run `make` and then `pytest` in this folder."""

import emud

READINGS = "".join(f"reading {number}\n" for number in range(10))


def test_each_reading_arrives_once_over_a_lossy_link(emud_up: emud.Up) -> None:
    run = emud_up("site.yaml", set={"medium.loss": "20%"})
    run["sensor"].exec("./ferry send base", input=READINGS, timeout=60)
    assert run.down().log("base") == READINGS


def test_readings_wait_until_the_sensor_is_back_in_range(emud_up: emud.Up) -> None:
    run = emud_up("site.yaml")
    run["sensor"].move((500, 0))
    sender = run["sensor"].spawn("./ferry send base", input=READINGS)
    sender.wait_for_output("retrying")
    assert run["base"].log == ""

    run["sensor"].move((50, 0))
    sender.wait(timeout=60)
    assert run.down().log("base") == READINGS
