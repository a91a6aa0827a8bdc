"""Waits for lines, ports, conditions and times, and what their failures say."""

import os
import re
import socket
import subprocess
import sys

import pytest

import emud


def lone(emud_up: emud.Up, command: str, **keys: object) -> emud.Run:
    return emud_up({"duration": "forever", "nodes": {"a": {"command": command, **keys}}})


def test_the_same_pattern_again_gets_the_next_line(emud_up: emud.Up) -> None:
    node = lone(emud_up, "echo up 1; echo 'down (a.b)'; echo up 2; sleep 600")["a"]
    assert node.wait_for_log("up") == "up 1"
    assert node.wait_for_log("up") == "up 2"
    assert node.wait_for_log("(a.b)") == "down (a.b)"
    assert node.wait_for_log(re.compile(r"[2-9]$")) == "up 2"
    with pytest.raises(emud.Timeout):
        node.wait_for_log("up", timeout=0)


def test_a_prompt_counts_although_its_line_has_no_end(emud_up: emud.Up) -> None:
    assert lone(emud_up, "printf 'login: '; sleep 600")["a"].wait_for_log("login") == "login: "


def test_a_wait_keeps_its_place_in_a_log_that_emud_has_shortened(trio: emud.Run) -> None:
    node = trio["a"]
    count = "seq -f %01000g"
    node.run(f"echo mark 1; {count} 15000; echo mark 2")
    assert [node.wait_for_log("mark"), node.wait_for_log("mark")] == ["mark 1", "mark 2"]
    node.run(f"{count} 15001 17000; echo mark 3")
    trio.wait_for(lambda: "mark 3" in (log := node.log) and len(log) < 16_000_000)
    assert node.wait_for_log("mark") == "mark 3"


def test_a_time_out_says_what_was_awaited_and_shows_the_logs_end(emud_up: emud.Up) -> None:
    node = lone(emud_up, r"seq 50; printf 'stuck \033[2J\n'; sleep 600")["a"]
    node.wait_for_log("stuck")
    with pytest.raises(TimeoutError) as raised:
        node.wait_for_log("ready", timeout=0.05)
    assert isinstance(raised.value, emud.Timeout)
    assert str(raised.value).splitlines() == [
        "waited 0.05s for 'ready' in the log of a",
        "the log of a, which is running, ends with:",
        *(f"  | {number}" for number in range(42, 51)),
        "  | stuck \ufffd[2J",
    ]


def test_every_other_time_out_does_so_too(emud_up: emud.Up) -> None:
    run = lone(emud_up, "echo stuck; sleep 600")
    run["a"].wait_for_log("stuck")
    process = run["a"].spawn("echo stuck; sleep 600")
    process.wait_for_output("stuck")
    waits = {
        "a listener on port 80 of a": lambda: run["a"].wait_for_port(80, timeout=0),
        "a route": lambda: run.wait_for(lambda: False, "a route", timeout=0),
        "`list`": lambda: run.wait_for(list, timeout=0),
        f"the end of the run `{run.name}`": lambda: run.wait(timeout=0),
        f"the end of {process}": lambda: process.wait(timeout=0),
        f"a match of 'up$' from {process}": lambda: process.wait_for_output(re.compile("up$"), 0),
    }
    for what, wait in waits.items():
        with pytest.raises(emud.Timeout) as raised:
            wait()
        assert str(raised.value).startswith(f"waited 0s for {what}\n")
        assert str(raised.value).endswith("ends with:\n  | stuck")


def test_a_condition_without_a_name_is_quoted(trio: emud.Run) -> None:
    with pytest.raises(emud.Timeout, match=r"lambda: trio.time < 0"):
        trio.wait_for(lambda: trio.time < 0, timeout=0)


def test_a_secret_in_a_log_is_masked_in_messages_also_after_the_end(emud_up: emud.Up) -> None:
    run = lone(emud_up, "echo key $KEY; sleep 600", environment={"KEY": "hunter22"})
    assert run["a"].wait_for_log("key") == "key hunter22"
    with pytest.raises(emud.Timeout, match=r"\| key \*\*\*$"):
        run["a"].wait_for_log("ready", timeout=0)
    # It is not this process that ends it.
    subprocess.run([os.environ["EMUD"], "down", "--run", run.name], check=True)
    with pytest.raises(emud.RunEnded, match=r"\| key \*\*\*$"):
        run["a"].wait_for_log("ready")


def test_the_runs_end_ends_a_wait_but_last_words_count(emud_up: emud.Up) -> None:
    run = lone(emud_up, "trap 'printf bye; exit' TERM; echo hello; sleep 600 & wait")
    run["a"].wait_for_log("hello")
    run.down()
    assert run["a"].wait_for_log("bye").endswith("bye")
    with pytest.raises(emud.RunEnded, match="while waiting for 'never' in the log of a"):
        run["a"].wait_for_log("never", timeout=None)
    with pytest.raises(emud.RunEnded, match="while waiting for dawn"):
        run.wait_for(lambda: False, "dawn", timeout=None)


def test_a_log_can_be_read_after_the_end_by_a_node_that_was_never_used(emud_up: emud.Up) -> None:
    run = lone(emud_up, "echo hello; sleep 600", ready={"log": "hello"})
    run.down()
    assert run["a"].log == "hello\n"
    with pytest.raises(emud.RunEnded):
        run["nobody"]


def test_a_port_is_awaited_in_its_own_node_and_by_its_transport(trio: emud.Run) -> None:
    listen = (
        "import socket, time; tcp = socket.create_server(('', 80));"
        "udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind(('', 53)); time.sleep(600)"
    )
    trio["a"].spawn([sys.executable, "-c", listen])
    trio["a"].wait_for_port(80)
    trio["a"].wait_for_port("53/udp")
    for node, port in [("b", 80), ("a", 53)]:
        with pytest.raises(emud.Timeout):
            trio[node].wait_for_port(port, timeout=0)
    with pytest.raises(emud.InputError, match="not a port"):
        trio["a"].wait_for_port(70000)


def test_a_wait_for_a_condition_returns_its_result(trio: emud.Run) -> None:
    results = iter([None, 0, "", "found"])
    assert trio.wait_for(lambda: next(results)) == "found"


def test_ticks_never_come_early_and_stop_at_the_given_time(trio: emud.Run) -> None:
    start = trio.time
    ticks = trio.ticks(0.05)
    first = next(ticks)
    times = [next(ticks) for _ in range(4)]
    assert start <= first
    assert all(time >= start + 0.05 * count - 1e-3 for count, time in enumerate(times, 1))

    until = trio.time + 0.2
    assert len(list(trio.ticks(0.05, until))) <= 4
    assert trio.time >= until - 0.051


def test_a_port_that_the_host_has_picked_leads_to_the_node(emud_up: emud.Up) -> None:
    run = lone(emud_up, "exec python3 -m http.server 80", ports=[80])
    run["a"].wait_for_port(80)
    with socket.create_connection(("127.0.0.1", run["a"].host_port(80))) as connection:
        connection.sendall(b"HEAD / HTTP/1.0\r\n\r\n")
        assert connection.makefile().readline().startswith("HTTP/1.0 200")
    with pytest.raises(emud.InputError, match="81 is not among the `ports` of a"):
        run["a"].host_port(81)


def test_a_time_out_with_a_unit_is_refused_by_name(emud_up: emud.Up) -> None:
    run = lone(emud_up, "sleep 600")
    with pytest.raises(TypeError, match="`timeout` is a number of seconds"):
        run["a"].wait_for_log("up", timeout="1s")
    with pytest.raises(TypeError, match="`interval` is a number of seconds"):
        next(run.ticks("100ms"))
