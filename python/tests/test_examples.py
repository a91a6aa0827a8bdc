"""The examples, run as their readers would run them."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest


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
