"""A program that Python has started in a node."""

from __future__ import annotations

import contextlib
import io
import os
import selectors
import shlex
import signal
import tempfile
import threading
from collections.abc import Mapping, Sequence
from subprocess import CompletedProcess

from ._control import Control
from ._errors import CommandFailed, EmudError, InputError, RunEnded
from ._lines import BufferReader, LineSearch, Pattern, describe
from ._waiting import PATIENCE, quote, require_seconds, timed_out, wait_until

#: A shell line, or a program and its arguments.
Command = str | Sequence[str | os.PathLike[str]]

#: The seconds between SIGTERM and SIGKILL.
_GRACE = 2.0


class Process:
    """What `Node.spawn` returns. The end of a `with` block stops it, as does the run's."""

    def __init__(
        self,
        control: Control,
        node: str,
        command: Command,
        *,
        input: str | bytes | None,
        env: Mapping[str, str] | None,
        cwd: str | os.PathLike[str] | None,
    ) -> None:
        if not command:
            raise InputError("the command is empty")
        self.node = node
        self.args = command if isinstance(command, str) else [os.fspath(it) for it in command]
        #: None while it runs. If a signal has ended it, minus that signal's number.
        self.returncode: int | None = None
        self._control = control
        self._stdout = bytearray()
        self._stderr = bytearray()
        self._both = bytearray()
        self._searches: dict[Pattern, LineSearch] = {}
        self._has_ended = threading.Event()
        self._is_cut_off = False
        self._sending = threading.Lock()
        self._selector = selectors.PollSelector()
        self._start(input, {**os.environ, **(env or {})}, os.path.abspath(cwd or "."))
        threading.Thread(target=self._follow, name=f"emud {node}", daemon=True).start()

    @property
    def stdout(self) -> str:
        """What it has printed so far."""
        return self._stdout.decode(errors="replace")

    @property
    def stderr(self) -> str:
        """The same of its standard error."""
        return self._stderr.decode(errors="replace")

    def wait(self, timeout: float | None = None, *, check: bool = True) -> CompletedProcess[str]:
        """Waits for its end. A status other than 0 raises `CommandFailed`, if `check` is true.

        If it is the run's end that has stopped it, that raises `RunEnded`.
        """
        require_seconds(timeout=timeout)
        if not self._has_ended.wait(timeout):
            raise timed_out(f"the end of {self}", timeout, self._quote())
        if self._is_cut_off:
            raise RunEnded(f"before the end of {self}: {self._control.ended()}{self._quote()}")
        result = CompletedProcess(self.args, self.returncode or 0, self.stdout, self.stderr)
        if check and result.returncode != 0:
            raise CommandFailed(f"{self} {self._outcome()}{self._quote()}", result)
        return result

    def wait_for_output(self, pattern: Pattern, timeout: float | None = PATIENCE) -> str:
        """Returns the next line of either stream that matches, as `Node.wait_for_log` does."""
        if pattern not in self._searches:
            self._searches[pattern] = LineSearch(pattern, BufferReader(self._both).read)
        search = self._searches[pattern]
        what = f"{describe(pattern)} from {self}"

        def look() -> str | None:
            has_ended = self._has_ended.is_set()
            line = search.next(is_complete=has_ended)
            if line is not None or not has_ended:
                return line
            if self._is_cut_off or self._control.is_ending():
                raise self._control.ended()
            raise CommandFailed(f"waited for {what}, which {self._outcome()}{self._quote()}")

        return wait_until(look, what, timeout, self._quote)

    def send_signal(self, number: int) -> None:
        """Signals its process group, unless it has ended."""
        with self._sending, contextlib.suppress(RunEnded):
            if not self._has_ended.is_set():
                self._call.send({"Signal": int(number)})

    def stop(self) -> None:
        """Sends SIGTERM, and SIGKILL two seconds later. Returns once it has ended."""
        self.send_signal(signal.SIGTERM)
        if not self._has_ended.wait(_GRACE):
            self.send_signal(signal.SIGKILL)
            self._has_ended.wait()

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __str__(self) -> str:
        line = self.args if isinstance(self.args, str) else shlex.join(self.args)
        return f"`{line}` in {self.node}"

    def _start(self, input: str | bytes | None, env: Mapping[str, str], cwd: str) -> None:
        arguments = ["/bin/sh", "-c", self.args] if isinstance(self.args, str) else self.args
        request = {
            "node": self.node,
            "arguments": [_os_string(argument) for argument in arguments],
            "directory": _os_string(cwd),
            "environment": [[name, _os_string(value)] for name, value in env.items()],
            "has_terminal": False,
        }
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            stdin = theirs.enter_context(tempfile.TemporaryFile())
            stdin.write(input.encode() if isinstance(input, str) else input or b"")
            stdin.seek(0)
            outputs = []
            for buffer in (self._stdout, self._stderr):
                reading, writing = os.pipe()
                theirs.callback(os.close, writing)
                os.set_blocking(reading, False)
                pipe = ours.enter_context(io.FileIO(reading))
                self._selector.register(pipe, selectors.EVENT_READ, buffer)
                outputs.append(writing)
            # The order in which the run expects them.
            streams = [outputs[0], stdin.fileno(), outputs[1]]
            self._call = ours.enter_context(self._control.call({"Exec": request}, streams))
            self._call.receive()
            self._selector.register(self._call, selectors.EVENT_READ)
            ours.pop_all()

    def _follow(self) -> None:
        """It reads on after the program's end, since a daemon may have been left with the pipes."""
        while self._selector.get_map():
            for key, _ in self._selector.select():
                if key.fileobj is self._call:
                    self._finish()
                    break
                self._read(key)

    def _read(self, key: selectors.SelectorKey) -> None:
        assert isinstance(key.fileobj, io.FileIO)
        # More than a pipe holds.
        new = key.fileobj.read(1 << 20)
        if new == b"":
            self._selector.unregister(key.fileobj)
            key.fileobj.close()
        elif new is not None:
            key.data.extend(new)
            self._both += new

    def _finish(self) -> None:
        self._selector.unregister(self._call)
        for key in list(self._selector.get_map().values()):
            self._read(key)
        try:
            _, exit = self._call.receive()
            self.returncode = exit["Status"] if "Status" in exit else -exit["Signal"]
            # The run's end stops every program, which is no failure of theirs.
            self._is_cut_off = self.returncode != 0 and self._control.is_ending()
        except (EmudError, OSError):
            self.returncode = -signal.SIGKILL
            self._is_cut_off = True
        with self._sending:
            self._call.close()
            self._has_ended.set()

    def _outcome(self) -> str:
        status = self.returncode or 0
        return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"

    def _quote(self, title: str = "its output") -> str:
        return quote(title, self._both[-(1 << 16) :].decode(errors="replace"))


def _os_string(text: str) -> dict[str, list[int]]:
    return {"Unix": list(os.fsencode(text))}
