"""`emud.up` and `emud.run`, and how a run ends."""

import json
import os
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytest

import emud

# A node that fails at once may do so before `up` has returned, which then warns of it.
pytestmark = pytest.mark.filterwarnings("ignore:.*its command exited")

PAIR = {"duration": "forever", "nodes": {"a": {"at": [0, 0]}, "b": {"at": [100, 0]}}}
FAILING = {"duration": "forever", "nodes": {"a": {"command": "echo out of fuel; exit 3"}}}


def await_failure(run: emud.Run) -> None:
    run.wait_for(lambda: run["a"].status == "exited (3)")


def process_id(run: emud.Run, program: str) -> int:
    runs = json.loads(subprocess.check_output([program, "ps", "--json", "--run", run.name]))
    return next(it["pid"] for it in runs if it["name"] == run.name)


def test_a_with_block_brings_the_run_down_and_leaves_its_results() -> None:
    with emud.up(PAIR) as run:
        assert run.backend in {"netem", "userspace"}
        assert run.url is None
        with pytest.raises(emud.EmudError, match="still going"):
            _ = run.results
    assert run.results.passed
    assert run.results.folder == run.folder
    assert run.folder.is_relative_to(Path("results").resolve())
    assert run.down() is run.results


def test_the_keywords_are_the_commands_flags() -> None:
    Path("-pair.yaml").write_text(json.dumps(PAIR))
    name = f"named-{os.getpid()}"
    changes = {"medium.delay": timedelta(milliseconds=30), "nodes.b.at": (30, 40)}
    with emud.up(
        Path("-pair.yaml"), set=changes, seed=7, backend="userspace", out="here", name=name
    ) as run:
        assert (run.name, run.backend, run.folder) == (name, "userspace", Path("here").resolve())
        assert repr(run) == f"<emud.Run {name}>"
        assert run.link("a", "b").delay == pytest.approx(0.03)
        assert run.link("a", "b").distance == 50
    assert json.loads(Path("here/run.json").read_text())["seed"] == 7


def test_a_run_outlasts_the_thread_that_has_started_it() -> None:
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(emud.up, PAIR)
    with starting.result() as run:
        assert run["a"].exec(["uname", "-n"]).stdout == "a\n"


def test_the_live_page_is_served_on_request() -> None:
    direct = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    with emud.up(PAIR, web=True) as run:
        assert run.url is not None
        with direct.open(run.url, timeout=30) as page:
            assert page.headers.get_content_type() == "text/html"


@pytest.mark.parametrize("duration", [2.5, "2500ms", timedelta(seconds=2.5)])
def test_a_duration_is_seconds_or_text_or_a_timedelta(duration: Any) -> None:  # noqa: ANN401
    flow = {"from": "a", "to": "b", "rate": "10/s"}
    results = emud.run(
        {**PAIR, "traffic": [flow], "drain": "500ms"}, backend="sim", duration=duration
    )
    assert results["traffic.sent"] == 20


def test_a_built_in_scenario_is_found_by_its_name() -> None:
    results = emud.run("crowd", backend="sim", duration=1, set={"expect": []})
    assert results.summary["scenario"] == "crowd"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"medium": {"loss": "5x"}}, "scenario.medium.loss: `5x`"),
        (
            {"nodes": {"a": {"at": [0, 0]}, "b": {"comand": "x"}}},
            "scenario.nodes.b.comand: unknown",
        ),
        (
            {"events": [{"at": "1s", "kill": "a"}, {"at": "2s", "cut": ["a", "z"]}]},
            "scenario.events.1.cut.1: there is no node `z`",
        ),
    ],
)
def test_a_fault_in_a_dict_names_its_keys(keys: dict[str, Any], message: str) -> None:
    with pytest.raises(emud.InputError) as raised:
        emud.up({**PAIR, **keys})
    assert str(raised.value).startswith(message)
    assert not Path("results").exists()


def test_a_fault_in_a_file_names_its_line() -> None:
    Path("typo.yaml").write_text("nodes:\n  a: {comand: x}\n")
    with pytest.raises(emud.InputError, match=r"(?s)typo.yaml:2:7: .*did you mean `command`"):
        emud.run("typo.yaml")


def test_a_fault_does_not_quote_a_secret() -> None:
    node = {"command": "true", "environment": {"BAD=NAME": "hunter22"}}
    with pytest.raises(emud.InputError) as raised:
        emud.up({"nodes": {"a": node}})
    assert "hunter22" not in str(raised.value)


def test_a_value_that_no_scenario_can_hold_is_a_type_error() -> None:
    with pytest.raises(TypeError, match="cannot be given a set"):
        emud.up({"nodes": {"a": {"at": {1, 2}}}})


def test_virtual_time_has_no_live_runs() -> None:
    with pytest.raises(emud.InputError, match=r"(?s)never live.*`emud.run`"):
        emud.up(PAIR, backend="sim", duration=1)


def test_a_warning_points_at_the_callers_line() -> None:
    late = {**PAIR, "duration": "60s", "events": [{"at": "50s", "kill": "a"}]}
    with pytest.warns(emud.EmudWarning, match="before 1 of its events") as caught:
        emud.run(late, backend="sim", duration=1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("out", [None, "here"])
def test_a_server_that_does_not_get_ready_fails_the_start_with_its_log(out: str | None) -> None:
    server = {"command": "echo no such device; exit 3", "ready": {"port": 80}}
    with pytest.raises(emud.RunFailed) as raised:
        emud.up({"nodes": {"server": server}}, out=out)
    assert "server: its command exited with status 3" in str(raised.value)
    assert "  | no such device" in str(raised.value)
    assert "fidelity" not in str(raised.value)
    assert (raised.value.results is None) == (out is None)


def test_a_failed_node_is_raised_at_the_blocks_end() -> None:
    with pytest.raises(emud.RunFailed) as raised, emud.up(FAILING) as run:
        await_failure(run)
    assert "  | out of fuel" in str(raised.value)
    assert f"report: {run.folder}/report.html" in str(raised.value)
    assert raised.value.results is run.results


def test_a_failure_is_raised_once_and_only_if_it_is_checked() -> None:
    with emud.up(FAILING) as run:
        await_failure(run)
        with pytest.raises(emud.RunFailed):
            run.down()
    with emud.up(FAILING, check=False) as run:
        await_failure(run)
    assert run.results.status == "failed"


def test_an_exception_in_the_block_is_not_replaced_by_the_runs_failure() -> None:
    with pytest.raises(ZeroDivisionError), emud.up(FAILING) as run:
        await_failure(run)
        raise ZeroDivisionError
    assert run.results.status == "interrupted"
    assert run.results.summary["failures"]


def test_reading_the_results_does_not_excuse_a_failure() -> None:
    scenario = {**PAIR, "expect": ["medium.frames_sent > 1000"]}
    with pytest.raises(emud.RunFailed), emud.up(scenario, duration=0.2) as run:
        list(run.ticks(0.05))
        assert run.results.status == "failed"


def test_an_unmet_expectation_is_raised_with_the_measured_value() -> None:
    scenario = {**PAIR, "duration": "1s", "expect": ["medium.frames_sent > 1000"]}
    with pytest.raises(emud.RunFailed, match=r"expected medium.frames_sent > 1000, but it is 0"):
        emud.run(scenario, backend="sim")
    assert not emud.run(scenario, backend="sim", check=False).passed


def test_what_comes_after_the_planned_end_says_how_to_have_none() -> None:
    run = emud.up(PAIR, duration=0.2)
    assert run.wait(timeout=60).passed
    with pytest.raises(emud.RunEnded, match=r'(?s)was to last 0.2s.*duration="forever"'):
        run.heal()


def test_an_ended_run_does_not_reach_the_next_of_its_name() -> None:
    with emud.up(PAIR, name=f"again-{os.getpid()}") as first:
        pass
    with emud.up(PAIR, name=first.name) as second:
        with pytest.raises(emud.RunEnded):
            first.cut("a", "b")
        assert second.link("a", "b").up


def test_a_run_that_a_signal_has_stopped_has_not_passed(trio: emud.Run, emud_program: str) -> None:
    os.kill(process_id(trio, emud_program), signal.SIGTERM)
    with pytest.raises(emud.RunFailed, match="`interrupted`"):
        trio.wait(timeout=60)


def test_a_killed_run_says_how_to_get_what_it_has_recorded(emud_program: str) -> None:
    with pytest.raises(emud.HostError, match="emud report"), emud.up(PAIR) as run:
        sleeper = run["a"].spawn("sleep 600")
        os.kill(process_id(run, emud_program), signal.SIGKILL)
        with pytest.raises(emud.RunEnded):
            sleeper.wait(timeout=60)


def test_a_nodes_words_about_a_flag_are_not_taken_for_emuds() -> None:
    server = {"command": "echo 'error: --detach: no such flag'; exit 2", "ready": {"port": 80}}
    with pytest.raises(emud.RunFailed, match="no such flag"):
        emud.up({"nodes": {"server": server, "app": {"command": "true", "depends_on": ["server"]}}})
