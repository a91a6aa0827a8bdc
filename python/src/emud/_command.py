"""Runs `emud up` and `emud sweep`, and reads what they print."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from . import _executable
from ._errors import EmudError, HostError, InputError, RunFailed, warn
from ._json import key_at

_ERRORS: dict[int, type[EmudError]] = {1: RunFailed, 2: InputError, 3: HostError}
#: A place in a scenario that has come on standard input.
_PLACE = re.compile(r"\bstdin\.yaml:(\d+):\d+")


@dataclass(frozen=True)
class Outcome:
    """How a command has ended."""

    status: int
    stdout: str
    stderr: str

    def folder(self) -> str:
        """That of the report which it has named. If there is none, its failure is raised."""
        reports: list[str] = re.findall(r"^Report: +(.*)", self.stdout, re.MULTILINE)
        if not reports:
            raise self.failure()
        return os.path.dirname(reports[-1])

    def failure(self) -> EmudError:
        """The exception for a command that has left no results."""
        message = re.split(r"^error: ", self.stderr, maxsplit=1, flags=re.MULTILINE)[-1].strip()
        if self.status in _ERRORS and message:
            return _ERRORS[self.status](message)
        return HostError(f"emud has ended with status {self.status}\n{message}".strip())


def execute(
    command: str,
    arguments: Sequence[str],
    stdin: str = "",
    undo: Callable[[str], None] | None = None,
) -> Outcome:
    """Runs a command whose runs cannot outlast this process, and passes its warnings on.

    On an exception, such as Ctrl-C's, the command is stopped. If it has succeeded all the same,
    `undo` is given its output.
    """
    program = _executable.find()
    # Unlike a pipe's, a file's content is all there after an interrupted wait.
    with _file(stdin) as given, _file() as output, _file() as errors:
        process = None
        try:
            with _ctrl_c_deferred():
                process = subprocess.Popen(
                    [program, command, f"--owner={os.getpid()}", *arguments],
                    stdin=given,
                    stdout=output,
                    stderr=errors,
                    # Ctrl-C then reaches it once, from here, and not from the terminal as well.
                    start_new_session=True,
                )
            status = process.wait()
            stderr = _PLACE.sub(lambda place: key_at(stdin, int(place[1])), _content(errors))
            # A filter may turn a warning into an exception.
            for warning in re.findall(r"^warning: (.*)", stderr, re.MULTILINE):
                warn(warning)
            return Outcome(status, _content(output), stderr)
        except BaseException:
            if process is not None:
                process.terminate()
                if process.wait() == 0 and undo is not None:
                    undo(_content(output))
            raise


@contextlib.contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """An exception inside `Popen` would lose the process that it has just started."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def _file(content: str = "") -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content.encode())
    file.seek(0)
    return file


def _content(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
