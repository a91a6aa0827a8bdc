"""Waits for a condition, and says what was awaited if it does not come."""

import time
from collections.abc import Callable
from numbers import Real
from typing import TypeVar

from ._errors import RunEnded, Timeout

#: How long a wait lasts unless its caller says otherwise, in seconds.
PATIENCE = 30.0
#: How many lines of a log a message quotes.
QUOTED_LINES = 10
_INTERVAL = 0.02

T = TypeVar("T")


def wait_until(
    look: Callable[[], T | None], what: str, timeout: float | None, context: Callable[[], str]
) -> T:
    """Returns the first thing other than None that `look` finds."""
    require_seconds(timeout=timeout)
    began = time.monotonic()
    while True:
        try:
            found = look()
        except RunEnded as ended:
            raise RunEnded(f"while waiting for {what}: {ended}{context()}") from None
        if found is not None:
            return found
        if timeout is not None and time.monotonic() - began >= timeout:
            raise timed_out(what, timeout, context())
        time.sleep(_INTERVAL)


def require_seconds(**arguments: object) -> None:
    """Python itself waits for these, so they cannot have the units that emud reads."""
    for name, value in arguments.items():
        if value is not None and not isinstance(value, Real):
            raise TypeError(f"`{name}` is a number of seconds, not {value!r}")


def timed_out(what: str, timeout: float | None, context: str) -> Timeout:
    return Timeout(f"waited {timeout:g}s for {what}{context}")


def quote(title: str, text: str) -> str:
    """The last lines of a text under a title, to go at the end of a message."""
    lines = text.splitlines()[-QUOTED_LINES:]
    if not lines:
        return f"\n{title} is empty"
    return f"\n{title} ends with:" + "".join(f"\n  | {_printable(line)}" for line in lines)


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() or c == "\t" else "\ufffd" for c in line[:500])
