"""SUMO drives the cars, live through TraCI, and each is a node while it is on the road.

It needs SUMO and `pip install traci`. Try `python drive.py --cars 200 --seconds 60`.
"""

import argparse
import contextlib
import itertools
import math
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import traci
from traci.constants import VAR_POSITION

import emud

STEP = 0.1  # seconds
SCENARIO = {
    "duration": "forever",
    "medium": {"range": "125m"},
    "nodes": {
        "roadside": {"at": [600, 600]},
        # Put your own program here. This one broadcasts once a second.
        "car": {"count": 0, "command": "ping -q -b 10.0.255.255", "may_fail": True},
    },
}

Positions = dict[str, tuple[float, float]]


@contextlib.contextmanager
def city() -> Iterator[None]:
    """Starts SUMO on a grid of nine by nine junctions."""
    with tempfile.TemporaryDirectory() as folder:
        network = str(Path(folder, "grid.net.xml"))
        quiet = ["--no-warnings", "--xml-validation=never"]
        grid = ["--grid", "--grid.number=9", "--grid.length=150", "--output-file", network]
        subprocess.run(["netgenerate", *grid, *quiet], check=True, stdout=subprocess.DEVNULL)
        traci.start(["sumo", "-n", network, f"--step-length={STEP}", "--no-step-log", *quiet])
        try:
            yield
        finally:
            traci.close()


def traffic(cars: int) -> Iterator[Positions]:
    """Steps SUMO, and yields where its cars are. For each that arrives, another sets off."""
    choose = random.Random(1).choice
    streets = [street for street in traci.edge.getIDList() if not street.startswith(":")]
    names = (f"car-{number}" for number in itertools.count())
    missing = cars
    while True:
        for name in itertools.islice(names, missing):
            missing -= 1
            route = traci.simulation.findRoute(choose(streets), choose(streets))
            traci.route.add(name, route.edges)
            traci.vehicle.add(name, name, departPos="random_free", departSpeed="max")
        traci.simulationStep()
        for name in traci.simulation.getDepartedIDList():
            traci.vehicle.subscribe(name, [VAR_POSITION])
        missing += traci.simulation.getArrivedNumber()
        results = traci.vehicle.getAllSubscriptionResults()
        yield {name: values[VAR_POSITION] for name, values in results.items()}


def changes(before: Positions, after: Positions) -> Iterator[dict[str, object]]:
    """The events that make emud's cars follow one step of SUMO's."""
    for name in before:
        if name not in after:
            yield {"remove": name}
    for name, position in after.items():
        if name not in before:
            yield {"add": {"node": name, "group": "car", "at": position}}
        elif position != before[name]:
            yield {"move": {"node": name, "to": position}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=20, help="how many are on the road at once")
    parser.add_argument("--seconds", type=float, default=30, help="how long to drive")
    options = parser.parse_args()

    with city(), emud.up(SCENARIO) as run:
        stream = run.stream()
        steps = itertools.islice(traffic(options.cars), round(options.seconds / STEP))
        before: Positions = {}
        error = 0.0
        for number, (after, _) in enumerate(zip(steps, run.ticks(STEP), strict=False)):
            stream.send(changes(before, after))
            before = after
            if number % 10 == 0:
                stream.flush()
                emulated = run.positions("car")
                for name, position in after.items():
                    error = max(error, math.dist(position, emulated[name]))
        print(f"{traci.simulation.getTime():.1f} s of SUMO's took {run.time:.1f} s")

    print(f"Greatest distance from SUMO's positions: {error:g} m")
    print(f"Verdict: {run.results.verdict}")
    print(f"Report: {run.results.report}")


if __name__ == "__main__":
    main()
