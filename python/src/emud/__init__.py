"""Drive emud from Python.

    with emud.up("app.yaml") as run:
        run["client"].wait_for_log("connected")
        run.partition("client", "server")
        run["client"].wait_for_log("connection lost")
    print(run.results.metrics)

This is a client of the `emud` program, which checks and carries out all that is asked here.
"""

from ._errors import (
    CommandFailed,
    EmudError,
    EmudWarning,
    ExecutableError,
    HostError,
    InputError,
    QueryFailed,
    RunEnded,
    RunFailed,
    Timeout,
)
from ._events import Applied, EventStream
from ._launch import Up, run, sweep, up
from ._links import Link
from ._node import Node
from ._process import Process
from ._queries import Answer, Subscription
from ._results import Results, SweepResults
from ._run import Run
from ._version import __version__

__all__ = [
    "Answer",
    "Applied",
    "CommandFailed",
    "EmudError",
    "EmudWarning",
    "EventStream",
    "ExecutableError",
    "HostError",
    "InputError",
    "Link",
    "Node",
    "Process",
    "QueryFailed",
    "Results",
    "Run",
    "RunEnded",
    "RunFailed",
    "Subscription",
    "SweepResults",
    "Timeout",
    "Up",
    "__version__",
    "run",
    "sweep",
    "up",
]
