"""The exceptions. Where emud has refused something, the message is its own."""

from __future__ import annotations

import inspect
import warnings
from subprocess import CompletedProcess
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._queries import Answer
    from ._results import Results


class EmudError(Exception):
    """The base of all the others."""


class ExecutableError(EmudError):
    """The `emud` program is missing, or is of another release than this package."""


class InputError(EmudError, ValueError):
    """A scenario, an event, a query or a name is faulty."""


class HostError(EmudError):
    """The host cannot do what was asked, or the run's process was killed."""


class RunEnded(EmudError):
    """The run is over, so it cannot do what was asked."""


class Timeout(EmudError, TimeoutError):
    """What was awaited did not happen in time."""


class RunFailed(EmudError):
    """A run or a sweep has ended, and has not passed."""

    def __init__(self, message: str, results: Results | None = None) -> None:
        super().__init__(message)
        #: None for a sweep, and for a run without `out` that did not get as far as time 0.
        self.results = results


class CommandFailed(EmudError):
    """A program in a node has ended with a status other than 0."""

    def __init__(self, message: str, result: CompletedProcess[str] | None = None) -> None:
        super().__init__(message)
        self.result = result


class QueryFailed(EmudError):
    """A query has got a `failed` answer, or has gone with its node."""

    def __init__(self, message: str, answer: Answer | None = None) -> None:
        super().__init__(message)
        self.answer = answer


class EmudWarning(UserWarning):
    """A warning of emud's, or a `degraded` verdict."""


def warn(message: str) -> None:
    """Issues an `EmudWarning` at the line that has called this package."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level += 1
        frame = frame.f_back
    warnings.warn(message, EmudWarning, stacklevel=level)
