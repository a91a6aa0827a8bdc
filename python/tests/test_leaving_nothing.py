"""However a Python program ends, its runs and their nodes' processes end too."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import emud

#: The node's command leaves a daemon in a session of its own, and then says that it has started.
NODE = {"command": "setsid sleep 600 & touch started; sleep 600"}
SCENARIO = {"duration": "600s", "nodes": {"a": NODE}}
NEVER_READY = {"nodes": {"a": {**NODE, "ready": {"port": 80, "timeout": "600s"}}}}

ACTIVITIES = {
    "a with block": f"with emud.up({SCENARIO}) as run: run['a'].exec('touch busy; sleep 600')",
    "start-up": f"open('busy', 'w').close(); emud.up({NEVER_READY})",
    "emud.run": f"open('busy', 'w').close(); emud.run({SCENARIO})",
    "emud.sweep": "open('busy', 'w').close(); emud.sweep('sweep.yaml')",
}

#: Like a notebook's kernel, it lives on after Ctrl-C. So it is not its exit that ends the run.
PROGRAM = """
import signal, sys, emud
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    {activity}
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.read()
"""


def wait_until(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def living() -> dict[int, int]:
    """Each process's parent."""
    parents = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            state, parent, *_ = Path(f"/proc/{entry}/stat").read_text().rpartition(")")[2].split()
            if state != "Z":
                parents[int(entry)] = int(parent)
    return parents


def started_here() -> set[int]:
    """The other processes that work in the test's folder, and their descendants."""
    parents = living()
    found = set()
    for pid in parents.keys() - {os.getpid()}:
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/cwd").readlink().is_relative_to(Path.cwd()):
                found.add(pid)
    while children := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= children
    return found


@contextlib.contextmanager
def python(activity: str) -> Iterator[subprocess.Popen[str]]:
    """A program that is in the midst of an activity."""
    Path("lone.yaml").write_text(json.dumps(SCENARIO))
    Path("sweep.yaml").write_text("scenario: lone.yaml\nvary: {medium.delay: [1ms, 2ms]}")
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM.format(activity=activity)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as program:
        try:
            assert wait_until(lambda: Path("started").exists() and Path("busy").exists())
            yield program
        finally:
            program.kill()


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_ctrl_c_leaves_nothing(activity: str) -> None:
    with python(ACTIVITIES[activity]) as program:
        theirs = started_here() - {program.pid}
        assert len(theirs) >= 3
        os.killpg(program.pid, signal.SIGINT)
        assert program.stdout is not None
        assert program.stdout.readline() == "interrupted\n"
        assert wait_until(lambda: started_here() == {program.pid} and not theirs & living().keys())


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_kill_9_leaves_nothing(activity: str) -> None:
    with python(ACTIVITIES[activity]) as program:
        theirs = started_here() - {program.pid}
        assert len(theirs) >= 3
        program.kill()
        assert wait_until(lambda: not started_here() and not theirs & living().keys())


def test_an_exception_in_a_with_block_leaves_nothing() -> None:
    with pytest.raises(ZeroDivisionError), emud.up(SCENARIO) as run:
        run.wait_for(Path("started").exists)
        theirs = started_here()
        raise ZeroDivisionError
    assert len(theirs) >= 3
    assert wait_until(lambda: not started_here() and not theirs & living().keys())
    assert run.results.status == "interrupted"


def test_an_uncaught_exception_ends_a_run_that_has_no_with_block() -> None:
    activity = f"emud.up({SCENARIO}, out='out'); open('busy', 'w').close(); input()"
    with python(activity) as program:
        theirs = started_here()
        program.communicate()
        assert program.returncode == 1
        assert wait_until(lambda: not started_here() and not theirs & living().keys())
    assert emud.Results("out").status == "interrupted"


def test_a_warning_that_is_made_an_error_leaves_nothing() -> None:
    late = {**SCENARIO, "events": [{"at": "500s", "kill": "a"}]}
    with warnings.catch_warnings(), pytest.raises(emud.EmudWarning):
        warnings.simplefilter("error", emud.EmudWarning)
        emud.up(late, duration=400, out="out")
    assert emud.Results("out").status == "interrupted"
    assert wait_until(lambda: not started_here())


def test_ctrl_c_at_the_moment_of_time_0_leaves_nothing(
    emud_program: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    # The run is up and its launcher has said so, but Python has yet to hear of it.
    launcher = Path("launcher").resolve()
    launcher.write_text(
        f'#!/bin/sh\ntrap : TERM; {emud_program} "$@"\n'
        '[ "$1" = --version ] || { touch busy; until [ -e go ]; do sleep 0.02; done; }\n'
    )
    launcher.chmod(0o755)
    monkeypatch.setenv("EMUD", str(launcher))
    with python(f"emud.up({SCENARIO}, out='out')") as program:
        program.send_signal(signal.SIGINT)
        Path("go").touch()
        assert program.stdout is not None
        assert program.stdout.readline() == "interrupted\n"
        assert emud.Results("out").status == "interrupted"
        assert wait_until(lambda: started_here() == {program.pid})
