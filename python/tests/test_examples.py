"""The examples, run as their readers would run them."""

import itertools
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

import emud


@pytest.fixture(autouse=True)
def _copy_examples(checkout: Path) -> None:
    shutil.copytree(checkout / "examples", "examples")


def python(*arguments: str) -> str:
    ended = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=300
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_the_mqtt_test_is_short_and_passes(require: Callable[..., None]) -> None:
    require("mosquitto", "mosquitto_pub")
    assert len(Path("examples/mqtt/test_reconnection.py").read_text().splitlines()) < 25
    assert "1 passed" in python("-m", "pytest", "--basetemp=tmp", "examples/mqtt")


def test_the_swarm_gathers() -> None:
    said = python("examples/swarm/gather.py")
    assert "every drone has heard all the others" in said
    distances = [int(metres) for metres in re.findall(r"is (\d+) m from the centre", said)]
    assert len(distances) == 6
    # They begin 110 m from it, and opposite ones have come within 125 m of each other.
    assert sum(distances) / 6 < 90


def test_the_sweeps_analysis_finds_that_losses_multiply_over_hops() -> None:
    table = python("examples/sweep/analyse.py").partition("expected\n")[2].splitlines()[:-1]
    rows = [[float(cell) for cell in line.split()] for line in table]
    assert [row[:2] for row in rows] == [[p, hops] for p in (0, 0.1, 0.3) for hops in (1, 2, 3, 4)]
    for loss, hops, delivered, _ in rows:
        assert delivered == pytest.approx((1 - loss) ** hops, abs=0.04)


def test_the_sumo_example_drives_for_as_long_as_it_is_told(require: Callable[..., None]) -> None:
    require("sumo", "netgenerate")
    said = python("examples/sumo/drive.py", "--cars=5", "--seconds=1.2")
    assert "1.2 s of SUMO's took" in said
    assert "Greatest distance from SUMO's positions: 0 m" in said


def test_sumos_cars_come_and_go_and_are_where_sumo_says(
    require: Callable[..., None], emud_up: emud.Up
) -> None:
    require("sumo", "netgenerate")
    example = runpy.run_path("examples/sumo/drive.py")
    vehicles = example["traci"].vehicle
    run = emud_up(example["SCENARIO"])
    before: dict[str, tuple[float, float]] = {}
    seen = set()
    with example["city"]():
        # A minute of SUMO's, at one step in twenty and without waiting for the clock.
        for after in itertools.islice(example["traffic"](10), 0, 600, 20):
            with run.stream() as stream:
                stream.send(example["changes"](before, after))
            before = after
            expected = {name: vehicles.getPosition(name) for name in vehicles.getIDList()}
            assert run.positions("car") == expected
            seen |= expected.keys()
    assert len(before) <= 10 < len(seen)
