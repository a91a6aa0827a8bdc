"""A swarm gathers: each drone flies towards those whose beacons it has heard.

The drones begin on a ring, where each hears only the two beside it. Run it with `python gather.py`.
"""

import math
import sys
from pathlib import Path
from statistics import fmean

import emud

DRONES = 6
RADIUS = 110  # metres, with a range of 125
SPEED = 40  # metres a second

angles = [math.tau * index / DRONES for index in range(DRONES)]
scenario = {
    "duration": "60s",
    "medium": {"range": "125m", "loss": "10%"},
    "nodes": {
        "drone": {
            "at": [(RADIUS * math.cos(angle), RADIUS * math.sin(angle)) for angle in angles],
            "command": [sys.executable, Path(__file__).resolve().with_name("beacon.py")],
        }
    },
}


def centre(points: list[tuple[float, ...]]) -> list[float]:
    return [fmean(axis) for axis in zip(*points, strict=True)]


with emud.up(scenario) as run:
    drones = run.nodes("drone")
    stream = run.stream()
    for now in run.ticks(0.1):
        heard = {drone.name: drone.log.split() for drone in drones}
        if all(len(names) == DRONES - 1 for names in heard.values()):
            print(f"every drone has heard all the others after {now:.1f} s")
            break
        positions = run.positions()
        # One that has heard only one side hovers, or it would lose the other.
        targets = {
            drone: centre([positions[name] for name in names])
            for drone, names in heard.items()
            if len(names) >= 2
        }
        stream.move(targets, speed=SPEED)
    else:
        sys.exit("the swarm has not gathered")
    for name, (x, y) in run.positions().items():
        print(f"{name} is {math.hypot(x, y):.0f} m from the centre")

print(f"Report: {run.results.report}")
