"""Runs `emud up` and `emud sweep`, and reads what they print."""

import os
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    with subprocess.Popen(
        [program, command, f"--owner={os.getpid()}", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        # Ctrl-C then reaches it once, from here, and not from the terminal as well.
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin)
            stderr = _PLACE.sub(lambda place: key_at(stdin, int(place[1])), stderr)
            # A filter may turn this into an exception.
            for warning in re.findall(r"^warning: (.*)", stderr, re.MULTILINE):
                warn(warning)
        except BaseException:
            if process.returncode is None:
                process.terminate()
                stdout, _ = process.communicate()
            if undo is not None and process.returncode == 0:
                undo(stdout)
            raise
    if "unexpected argument '--owner" in stderr:
        raise _executable.too_old(program)
    return Outcome(process.returncode, stdout, stderr)
