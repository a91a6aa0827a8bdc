"""What the README and each guide say will happen does happen."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml

import emud

from .markdown import CHECKOUT
from .reader import follow

INSTALLED = "the program under test is already built"
NO_CARDS = "it needs root and a Wi-Fi card"

Require = Callable[..., None]


def test_the_readmes_drone_loses_its_link_and_gets_it_back(
    tmp_path: Path, require: Require
) -> None:
    require("ping")
    with follow("README.md", tmp_path) as reader:
        reader.leave_out("cargo run --release -- up manhattan.yaml", because="it takes minutes")
        reader.leave_out("scripts/test", because="it runs this test")
        reader.save("flyby.yaml")
        reader.leave_out("cargo install", because=INSTALLED)
        reader.run("emud up flyby.yaml")
        log = reader.run("cat results/flyby/latest/logs/drone.log")
        assert re.search("bytes from base.*no answer yet.*bytes from base", log, re.DOTALL)


def test_the_first_ten_minutes(tmp_path: Path, require: Require) -> None:
    require("ping")
    with follow("docs/guides/first-steps.md", tmp_path) as reader:
        reader.leave_out("cargo install", because=INSTALLED)
        reader.run("emud doctor")

        reader.save("drive.yaml")
        assert reader.run("emud up drive.yaml").startswith("drive: passed, fidelity")
        results = reader.results("drive")
        assert results["traffic.delivery_ratio"] == pytest.approx(0.5, abs=0.15)
        assert results.report.is_file()
        assert (results.folder / "capture.pcapng").is_file()
        assert "lost_no_path" in reader.run("cat results/drive/latest/flows.csv")
        assert results["traffic.lost.no_path"] > 0

        reader.run("emud up drive.yaml --set")
        assert reader.results("drive")["traffic.delivery_ratio"] == 1

        assert "http://127.0.0.1:" in reader.run("emud up drive.yaml -d --web")
        reader.run("emud event")
        round_trips = re.findall(r"time=([\d.]+) ms", reader.run("emud exec car -- ping"))
        assert min(map(float, round_trips)) >= 20
        reader.run("emud event")
        assert re.search(r"Link +down +down\nWhy .*range", reader.run("emud link car base"))
        assert "drive: passed" in reader.run("emud down")


def test_comparing_routing_protocols(tmp_path: Path, require: Require) -> None:
    require("babeld", "bird", "ip")
    with follow("docs/guides/routing.md", tmp_path) as reader:
        reader.leave_out("sudo apt-get install", because="scripts/test installs these")
        reader.leave_out("emud kernel build", because="the runs below are in real time instead")
        reader.run("emud new routing")

        reader.run("emud up routing.yaml", adding="--backend auto -d --set warmup=0s")
        await_route = 'until ip route | grep "via.*babel"; do sleep 0.1; done'
        reader.shell(f"emud exec router-0 -- sh -c '{await_route}'")
        reader.shell("emud down")

        study = reader.save("study.yaml")
        assert "60 runs" in reader.run("emud check study.yaml")
        reader.shell("emud check study.yaml --set medium.access=shared")
        # Real-time runs go one at a time, so there are only four, and none is tried again.
        study.write_text(study.read_text() + "only: [{speed: 5m/s}]\nrepeats: 0\n")
        shorter = "--backend auto --duration 1s --set warmup=0s --seeds 2 --count-degraded"
        reader.run("emud sweep study.yaml", adding=shorter)
        assert (tmp_path / "study/report.html").is_file()
        for kind in ("pdf", "svg"):
            assert len(list(tmp_path.glob(f"study/plots/*.{kind}"))) == 3

        header, *rows = reader.run_python("import pandas").splitlines()
        assert header.split()[-2:] == ["ci95_low", "ci95_high"]
        assert [row.split()[1:4] for row in rows] == [["Babel", "5", "2"], ["OSPF", "5", "2"]]
        assert "NaN" not in "".join(rows)


def test_an_application_in_ci(tmp_path: Path, require: Require) -> None:
    require("make", "cc")
    built = shutil.ignore_patterns("ferry", "emud-results", "__pycache__")
    project = shutil.copytree(CHECKOUT / "examples/ci", tmp_path / "project", ignore=built)
    workflow = yaml.safe_load((project / "github-workflow.yml").read_text())
    steps = workflow["jobs"]["test"]["steps"]
    commands = {step["name"]: step["run"] for step in steps if "run" in step}
    # The first three prepare a runner, so their syntax alone can be checked.
    preparations = ["Install emud", "Install the Python package", "Allow user namespaces"]
    assert list(commands) == [*preparations, "Build", "Test"]

    with follow("docs/guides/ci.md", project) as reader:
        reader.compare_with("site.yaml")
        reader.compare_with("test_ferry.py")
        for name in preparations:
            reader.shell(f"set -n\n{commands[name]}")
        for name, typed in [("Build", "make"), ("Test", "pytest")]:
            step = reader.leave_out(typed, because="the workflow's own command runs instead")
            assert commands[name].startswith(step)
            output = reader.shell(commands[name])
        assert "2 passed" in output
        reader.compare_with("github-workflow.yml")
    assert len(list(project.glob(steps[-1]["with"]["path"]))) == 2


def test_drones_and_robots(tmp_path: Path, require: Require) -> None:
    require("gpspipe", "socat")
    with follow("docs/guides/drones.md", tmp_path) as reader:
        reader.save("survey.yaml")
        reader.save("fly.py")
        near, _, edge, far, report = reader.run("python3 fly.py").splitlines()
        assert near == "100 m: 0% loss"
        assert re.fullmatch(r"500 m: [45]\d% loss", edge)
        assert far == "1000 m: no Wi-Fi"
        assert '"lat":47.38,"lon":8.55' in report

        reader.save("flight.csv")
        reader.save("replay.yaml")
        assert "0 to 180 s" in reader.run("emud trace info flight.csv")
        reader.run(
            "emud up replay.yaml", adding="--set nodes.drone.mobility.speed=45 --duration 4s"
        )
        results = reader.results("replay")
        assert 0.1 < results["traffic.delivery_ratio"] < 0.8
        assert results["traffic.reachable_ratio"] == 1
        # Wi-Fi ends well before this latitude.
        latitudes = re.findall(r'"lat":([\d.]+)', results.log("station"))
        assert max(map(float, latitudes)) > 47.376


def test_from_the_desk_to_real_radios(tmp_path: Path, require: Require) -> None:
    require("ping")
    with follow("docs/guides/real-radios.md", tmp_path) as reader:
        reader.save("desk.yaml")
        reader.run("emud up desk.yaml", adding="--duration 2s")

        reader.save("cards.yaml")
        reader.run("emud radio list")
        reader.leave_out("sudo emud up cards.yaml", because=NO_CARDS)
        reader.shell("emud check cards.yaml")

        reader.save("outdoors.yaml")
        for node in ("base", "rover"):
            step = reader.leave_out(f"sudo emud-node outdoors.yaml --node {node}", because=NO_CARDS)
            # A flag that it does not know is an error, even before `--help`.
            reader.shell(f"{step.removeprefix('sudo ')} --help")
        reader.shell("emud check outdoors.yaml")
        reader.leave_out("emud report base rover --out merged", because="no field test has run")

        # What such a test would leave, if the rover lost the base for half a second.
        rows = ["start,end,sender,receiver,delivery,signal,count"]
        for ends in ("base,rover", "rover,base"):
            rows += [f"0,1.5,{ends},1.000,-60.0,15", f"2,60,{ends},1.000,-60.0,580"]
        (tmp_path / "merged").mkdir()
        (tmp_path / "merged/links.csv").write_text("\n".join(rows) + "\n")
        reader.save("replay.yaml")
        reader.run("emud up replay.yaml", adding="--duration 4s")
        assert 0.6 < reader.results("replay")["traffic.reachable_ratio"] < 1


def test_coming_from_core_or_mininet(tmp_path: Path, require: Require) -> None:
    require("iperf3", "ping")
    with follow("docs/guides/core-and-mininet.md", tmp_path) as reader:
        reader.save("switch.py")
        rate, *pings, report = reader.run("python3 switch.py").splitlines()
        # A busy host can only lower it.
        assert 0 < float(rate.removesuffix(" Mbit/s")) <= 10
        assert pings == ["h2 is cut off", "h3 answers"]
        assert Path(report).is_file()

        reader.save("walk.scen")
        reader.save("wlan.yaml")
        assert re.search(r"Contact time +4 s", reader.run("emud trace info walk.scen"))
        reader.run("emud up wlan.yaml")
        (flow,) = reader.table("results/wlan/latest/flows.csv")
        # Ten datagrams a second, for those four seconds.
        assert (flow["flow"], flow["delivered"]) == ("n-1->n-2", "40")


@pytest.mark.parametrize("page", sorted(CHECKOUT.glob("docs/guides/*.md")), ids=lambda it: it.name)
def test_each_guide_is_followed_here_and_names_only_methods_that_exist(page: Path) -> None:
    assert f'follow("docs/guides/{page.name}"' in Path(__file__).read_text("utf-8")
    owners = {"run": emud.Run, "node": emud.Node}
    # CORE has a `node.cmd`, which one guide compares with ours.
    for owner, name in re.findall(r"`(run|node)\.(?!cmd)(\w+)", page.read_text("utf-8")):
        assert hasattr(owners[owner], name), f"{owner}.{name}"


def test_a_step_that_no_test_takes_is_a_failure(tmp_path: Path) -> None:
    with pytest.raises(AssertionError, match="flyby"), follow("README.md", tmp_path):
        pass
