"""Works a run's tables out again from its capture, and prints where they differ.

It shares nothing with emud but the scenario: a ring of r-0 to r-5, with the events in run.json.
"""

import json
import subprocess
import sys
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pandas as pd

RING = 6
FIELDS = "frame.time_epoch frame.interface_name frame.len eth.dst ip.ttl udp.dstport udp.payload"
LOSSES = ["no_path", "no_route", "loop", "queue", "air"]

folder = Path(sys.argv[1])
delay = float(sys.argv[2])
run = json.loads((folder / "run.json").read_text(), parse_float=Decimal)
summary = json.loads((folder / "summary.json").read_text())["metrics"]
flows, nodes, series, events = (
    pd.read_csv(folder / f"{name}.csv") for name in ["flows", "nodes", "series", "events"]
)
checked = 0


def check(what: str, found: float, expected: float, tolerance: float = 1e-9) -> None:
    global checked
    checked += 1
    if not abs(found - expected) <= tolerance * abs(expected):
        print(f"{what} is {found}, and should be {expected}")


for table, kinds in [
    (flows, {"from": "O", "to": "O", "sent": "i", "delivered": "i", "hops": "f", "jitter": "f"}),
    (flows, {"latency_p50": "f", "latency_p99": "f", "lost_air": "i", "stretch": "f"}),
    (nodes, {"node": "O", "metric": "O", "value": "f"}),
    (series, {"time": "f", "step": "f", "metric": "O", "subject": "O", "value": "f"}),
    (events, {"time": "f", "event": "O"}),
]:
    for column, kind in kinds.items():
        check(f"the type of {column}", table[column].dtype.kind == kind, True)


def is_linked(one: int, other: int, time: float) -> bool:
    is_up = (one - other) % RING in (1, RING - 1)
    for event in run["scenario"]["events"]:
        ends = event.get("cut") or event["restore"]
        if float(event["at"][:-1]) <= time and set(ends) == {f"r-{one}", f"r-{other}"}:
            is_up = "restore" in event
    return is_up


def fewest_hops(source: int, target: int, time: float) -> int | None:
    lengths = []
    for turn in (1, -1):
        hops = (turn * (target - source)) % RING
        path = [(source + turn * step) % RING for step in range(hops + 1)]
        if all(is_linked(one, other, time) for one, other in pairwise(path)):
            lengths.append(hops)
    return min(lengths, default=None)


command = ["tshark", "-n", "-r", folder / "capture.pcapng", "-T", "fields"]
for field in FIELDS.split():
    command += ["-e", field]
frames = []
for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
    stamp, sender, length, mac, ttl, port, payload = line.split("\t")
    frame = {"time": float(Decimal(stamp) - run["epoch"]), "node": sender, "bytes": int(length)}
    if port == "3684" and "," not in ttl:
        frame["flow"] = int(payload[:8], 16)
        frame["number"] = int(payload[8:16], 16)
        frame["sent"] = int(payload[16:32], 16) / 1e9
        frame["hops"] = 256 - int(ttl)
        frame["next"] = int(mac[-2:], 16) - 1
    frames.append(frame)
frames = pd.DataFrame(frames)


def steps(metric: str, subject: str) -> dict[float, float]:
    rows = series[(series.metric == metric) & (series.subject.fillna("") == subject)]
    return dict(zip(rows.time, rows.value, strict=True))


by_node = nodes.pivot(index="node", columns="metric", values="value")
for node, own in frames.groupby("node"):
    check(f"frames of {node}", by_node["medium.frames_sent"][node], len(own))
    check(f"bytes of {node}", sum(steps("medium.bytes_sent", node).values()), own.bytes.sum())
for second, own in frames.groupby(frames.time // 1):
    check(f"bytes at {second}", steps("medium.bytes_sent", "")[second], own.bytes.sum())

recoveries = []
for index, flow in flows.iterrows():
    source, target = (int(flow[end][2:]) for end in ["from", "to"])
    last = frames[frames.flow == index].groupby("number").last()
    is_up = [is_linked(int(row.node[2:]), int(row.next), row.time) for row in last.itertuples()]
    arrived = last[(last.next == target) & pd.Series(is_up, last.index)]
    # A datagram that has no route leaves no frame, but its time follows from its number.
    interval = 0.1
    first = arrived.sent.iloc[0] - arrived.index[0] * interval
    numbers = range(round((60 - first) / interval + 0.5))
    counted = [number for number in numbers if first + number * interval >= 10]
    fewest = {n: fewest_hops(source, target, first + n * interval) for n in counted}
    reachable = [number for number in counted if fewest[number]]
    arrived = arrived[arrived.sent >= 10]
    latency = arrived.time + delay - arrived.sent

    name = flow.flow
    check(f"sent of {name}", flow.sent, len(counted))
    check(f"delivered of {name}", flow.delivered, len(arrived))
    check(f"hops of {name}", flow.hops, arrived.hops.mean())
    for column, share in [("latency_p50", 0.5), ("latency_p99", 0.99)]:
        rank = -int(-share * len(latency) // 1) - 1
        check(f"{column} of {name}", flow[column], sorted(latency)[rank], 0.002)
    check(f"jitter of {name}", flow.jitter, latency.diff().abs().mean(), 0.01)
    check(f"reachable of {name}", flow.reachable_ratio, len(reachable) / len(counted))
    with_path = arrived[arrived.index.isin(reachable)]
    check(f"{name} with a path", flow.delivery_when_reachable, len(with_path) / len(reachable))
    stretch = (with_path.hops / [fewest[number] for number in with_path.index]).mean()
    check(f"stretch of {name}", flow.stretch, stretch)
    lost = [number for number in counted if number not in arrived.index]
    check(f"losses of {name}", sum(flow[f"lost_{cause}"] for cause in LOSSES), len(lost))
    check(f"no path of {name}", flow.lost_no_path, sum(not fewest[number] for number in lost))
    # Each gap between arrivals is an outage, as far as a path existed while it lasted.
    outages = []
    came = sorted(arrived.time + delay - latency.min())
    for before, after in pairwise(came):
        missed = [n for n in counted if before + 1e-3 < first + n * interval < after - interval / 2]
        if missed:
            outages.append(interval * sum(bool(fewest[number]) for number in missed))
    check(f"outages of {name}", flow.outages, len(outages))
    check(f"recovery of {name}", flow.recovery_time_max, max(outages), 0.01)
    recoveries += outages
    for second, own in arrived.groupby(arrived.sent // 1):
        check(f"{name} at {second}", steps("traffic.delivered", name)[second], len(own))

median = sorted(recoveries)[(len(recoveries) - 1) // 2]
check("the median recovery", summary["traffic.recovery_time.p50"]["value"], median, 0.01)
check("the longest recovery", summary["traffic.recovery_time.max"]["value"], max(recoveries), 0.01)
print(f"{checked} figures checked")
