"""Programs in nodes: `exec`, `spawn` and `run`."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import emud


def test_a_program_runs_in_its_node_and_reaches_the_others(trio: emud.Run) -> None:
    assert trio["b"].exec(["uname", "-n"]).stdout == "b\n"
    assert "from b (10.0.0.2)" in trio["a"].exec("ping -c 1 -w 30 b").stdout


def test_a_program_gets_its_input_variables_and_folder(trio: emud.Run) -> None:
    folder = Path("elsewhere").resolve()
    folder.mkdir()
    result = trio["a"].exec(
        'cat; echo "$WORD $EMUD_NODE"; pwd >&2', input="grüß\n", env={"WORD": "dich"}, cwd=folder
    )
    assert (result.returncode, result.stdout) == (0, "grüß\ndich a\n")
    assert result.stderr == f"{folder}\n"


def test_arguments_reach_a_program_as_they_are(trio: emud.Run) -> None:
    result = trio["a"].exec(["printf", "%s|", "two words", "$HOME", "{name}", Path("a/b")])
    assert result.stdout == "two words|$HOME|{name}|a/b|"


def test_more_than_a_pipe_holds_passes_both_ways(trio: emud.Run) -> None:
    result = trio["a"].exec("tee /dev/stderr", input=b"0123456789" * 300_000)
    assert result.stdout == result.stderr == "0123456789" * 300_000


def test_a_status_other_than_0_is_raised_with_the_output(trio: emud.Run) -> None:
    with pytest.raises(emud.CommandFailed) as raised:
        trio["a"].exec("echo no route >&2; exit 4")
    assert str(raised.value).endswith(
        "in a exited with status 4\nits output ends with:\n  | no route"
    )
    assert raised.value.result is not None
    assert raised.value.result.returncode == 4
    assert trio["a"].exec("exit 5", check=False).returncode == 5


def test_what_cannot_be_started_is_bad_input(trio: emud.Run) -> None:
    with pytest.raises(emud.InputError, match="no executable program `nonesuch`"):
        trio["a"].exec(["nonesuch"])
    with pytest.raises(emud.InputError, match="empty"):
        trio["a"].exec([])
    trio["a"].kill()
    with pytest.raises(emud.InputError, match="`a` is killed"):
        trio["a"].spawn("true")


def test_a_program_that_times_out_is_stopped(trio: emud.Run) -> None:
    with pytest.raises(emud.Timeout, match=r"waited 0.1s for the end of `sleep 600` in a"):
        trio["a"].exec(["sleep", "600"], timeout=0.1)
    assert "sleep" not in trio["a"].exec(["ps", "-e"]).stdout


def test_a_daemon_that_keeps_the_output_open_does_not_hold_exec_up(trio: emud.Run) -> None:
    assert trio["a"].exec("sleep 600 & echo forked", timeout=60).stdout == "forked\n"


def test_a_background_program_can_be_watched_and_signalled(trio: emud.Run) -> None:
    script = (
        "trap 'echo bye >&2; exit 0' USR1; echo one; echo two; while :; do sleep 600 & wait; done"
    )
    process = trio["a"].spawn(script)
    assert process.wait_for_output(re.compile("^t.o$")) == "two"
    assert (process.node, process.args) == ("a", script)
    assert (process.returncode, process.stdout) == (None, "one\ntwo\n")
    process.send_signal(signal.SIGUSR1)
    assert process.wait(timeout=60).returncode == 0
    assert process.stderr.endswith("bye\n")
    process.send_signal(signal.SIGUSR1)


def test_stop_tries_sigterm_and_then_sigkill(trio: emud.Run) -> None:
    with trio["a"].spawn(["sleep", "600"]) as willing:
        pass
    assert willing.returncode == -signal.SIGTERM
    stubborn = trio["a"].spawn("trap '' TERM; echo deaf; sleep 600")
    stubborn.wait_for_output("deaf")
    stubborn.stop()
    assert stubborn.returncode == -signal.SIGKILL


def test_a_wait_for_output_fails_at_once_when_the_program_has_ended(trio: emud.Run) -> None:
    process = trio["a"].spawn("printf 'last words'; exit 2")
    with pytest.raises(emud.CommandFailed, match=r"(?s)'ready'.*status 2.*\| last words"):
        process.wait_for_output("ready", timeout=None)
    assert process.wait_for_output("words") == "last words"


def test_a_program_goes_with_its_killed_node(trio: emud.Run) -> None:
    process = trio["a"].spawn(["sleep", "600"])
    trio["a"].kill()
    with pytest.raises(emud.CommandFailed, match="was ended by signal 9"):
        process.wait(timeout=60)


def test_a_program_that_the_runs_end_stops_has_not_failed(trio: emud.Run) -> None:
    process = trio["a"].spawn(["sleep", "600"])
    trio.down()
    with pytest.raises(emud.RunEnded, match="before the end of `sleep 600` in a"):
        process.wait(check=False)
    with pytest.raises(emud.RunEnded):
        process.wait_for_output("anything")


def test_nor_has_one_that_outlasts_the_duration(emud_up: emud.Up) -> None:
    run = emud_up({"duration": "1s", "nodes": {"a": {}}})
    with pytest.raises(emud.RunEnded, match="was to last 1s"):
        run["a"].exec(["sleep", "600"])


def test_a_run_event_prints_into_the_log_and_is_recorded(trio: emud.Run) -> None:
    applied = trio["a"].run("echo {name} in $PWD; exit 1", directory="/usr", may_fail=True)
    assert applied.text.startswith("a runs echo")
    assert trio["a"].wait_for_log(" in ") == "a in /usr"
    results = trio.down()
    assert results.log("a") == trio["a"].log == "a in /usr\n"
    assert "exit 1" in (trio.folder / "run.json").read_text()


def test_threads_can_share_a_run(trio: emud.Run) -> None:
    names = ["a", "b", "c"] * 4
    with ThreadPoolExecutor(len(names)) as pool:
        said = pool.map(lambda name: trio[name].exec(["uname", "-n"]).stdout.strip(), names)
        assert list(said) == names


def test_programs_leave_no_descriptors_open(trio: emud.Run) -> None:
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(5):
        trio["a"].exec(["true"])
        with pytest.raises(emud.InputError):
            trio["a"].exec(["nonesuch"])
    assert trio.wait_for(lambda: len(os.listdir("/proc/self/fd")) <= before)


def test_a_missing_directory_is_named(emud_up: emud.Up) -> None:
    run = emud_up({"duration": "forever", "nodes": {"a": {}}})
    with pytest.raises(emud.InputError, match="no folder `/no/such/folder`"):
        run["a"].exec("true", cwd="/no/such/folder")
