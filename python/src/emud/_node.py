"""One node of a live run."""

from __future__ import annotations

import json
import os
import subprocess
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from . import _events, _executable
from ._control import Control
from ._errors import EmudError, InputError, RunEnded
from ._events import Applied
from ._json import Duration, Position, dumps
from ._lines import LineSearch, LogReader, Pattern, describe
from ._process import Command, Process
from ._queries import Answer, Subscription
from ._waiting import PATIENCE, quote, wait_until

#: How many of a node's background programs a message quotes.
_QUOTED_PROCESSES = 5


class Node:
    """What `run[NAME]` gives. An event with a `when` is set for that time of the run."""

    def __init__(self, control: Control, name: str, log: Path) -> None:
        self.name = name
        self._control = control
        self._log = log
        self._searches: dict[Pattern, LineSearch] = {}
        self._processes: deque[Process] = deque(maxlen=_QUOTED_PROCESSES)

    def __repr__(self) -> str:
        return f"<emud.Node {self.name}>"

    @property
    def info(self) -> dict[str, Any]:
        """All that the run says of it at present, as the API's `/api/node` does."""
        info: dict[str, Any] = self._control.request({"Node": self.name})
        return info

    @property
    def address(self) -> str:
        """The IPv4 address of its first interface."""
        return str(self.info["address"])

    @property
    def status(self) -> str:
        """As `emud ps` shows it: `running`, `paused`, `exited (1)` and so on."""
        return str(self.info["status"])

    @property
    def position(self) -> tuple[float, ...]:
        """`(x, y)` in metres, and `z` if it has a height."""
        info = self.info
        return (*info["position"], *([] if info["height"] is None else [info["height"]]))

    @property
    def neighbours(self) -> list[str]:
        """The nodes that it hears."""
        return list(dict.fromkeys(heard["name"] for heard in self.info["hears"]))

    @property
    def log(self) -> str:
        """What its command, its protocols and its `run` events have printed."""
        return LogReader(self._log).read().decode(errors="replace")

    def host_port(self, port: int | str) -> int:
        """The port of the host's 127.0.0.1 that leads to one of its `ports`."""
        forwarded: dict[str, int] = self.info["ports"]
        if (number := forwarded.get(str(port).removesuffix("/tcp"))) is None:
            raise InputError(f"{port} is not among the `ports` of {self.name}")
        return number

    def exec(
        self,
        command: Command,
        *,
        input: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        check: bool = True,
    ) -> CompletedProcess[str]:
        """Runs a program to its end. A status other than 0 raises, if `check` is true."""
        with Process(self._control, self.name, command, input=input, env=env, cwd=cwd) as process:
            return process.wait(timeout, check=check)

    def spawn(
        self,
        command: Command,
        *,
        input: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> Process:
        """Starts a program in the background. Its output goes to the `Process`."""
        process = Process(self._control, self.name, command, input=input, env=env, cwd=cwd)
        self._processes.append(process)
        return process

    def wait_for_log(self, pattern: Pattern, timeout: float | None = PATIENCE) -> str:
        """Returns the first line of its log that matches. The same pattern again gets the next."""
        if pattern not in self._searches:
            self._searches[pattern] = LineSearch(pattern, LogReader(self._log).read)
        search = self._searches[pattern]

        def look() -> str | None:
            # `Wait` is answered until the run's process has gone, so last words count too.
            try:
                self._control.request("Wait")
            except RunEnded:
                if (line := search.next(is_complete=True)) is None:
                    raise
                return line
            return search.next(is_complete=False)

        what = f"{describe(pattern)} in the log of {self.name}"
        return wait_until(look, what, timeout, self._last_lines)

    def wait_for_port(self, port: int | str, timeout: float | None = PATIENCE) -> None:
        """Waits until a program in it listens on a port, such as `80` or `"53/udp"`."""
        request = {"Listens": [self.name, str(port)]}
        what = f"a listener on port {port} of {self.name}"
        wait_until(lambda: self._control.request(request) or None, what, timeout, self._last_lines)

    def ask(
        self,
        protocol: str,
        query: str | Mapping[str, Any],
        timeout: float | None = PATIENCE,
        *,
        check: bool = True,
    ) -> Answer:
        """Returns a query's first answer. One that is `failed` raises, if `check` is true."""
        subscription = self.subscribe(protocol, query)
        try:
            return subscription.next(timeout, check=check)
        finally:
            subscription._close()

    def subscribe(self, protocol: str, query: str | Mapping[str, Any]) -> Subscription:
        """Puts a query that goes on answering."""
        text = query if isinstance(query, str) else dumps(query)
        return Subscription(self._control, self.name, protocol, text, self._last_lines)

    def run(
        self,
        command: Command,
        *,
        directory: str | os.PathLike[str] | None = None,
        may_fail: bool | None = None,
        when: Duration | None = None,
    ) -> Applied:
        """Starts a program by an event. It prints into the log, and `run.json` repeats it."""
        return self._event(
            when, node=self.name, run=command, directory=directory, may_fail=may_fail
        )

    def move(
        self, to: Position, *, speed: float | str | None = None, when: Duration | None = None
    ) -> Applied:
        """Sends it somewhere, at a speed in m/s or with a unit. Without one, it jumps."""
        return self._event(when, move=_events.move(self.name, to, speed))

    def pause(self, *, when: Duration | None = None) -> Applied:
        """Freezes its processes, and silences its radio."""
        return self._event(when, pause=self.name)

    def resume(self, *, when: Duration | None = None) -> Applied:
        """Ends a pause."""
        return self._event(when, resume=self.name)

    def kill(self, *, when: Duration | None = None) -> Applied:
        """Switches it off, with SIGKILL."""
        return self._event(when, kill=self.name)

    def start(self, *, when: Duration | None = None) -> Applied:
        """Switches it on again after a kill."""
        return self._event(when, start=self.name)

    def remove(self, *, when: Duration | None = None) -> Applied:
        """Takes it out of the run. Its programs get SIGTERM."""
        return self._event(when, remove=self.name)

    def _event(self, when: Duration | None, **keys: object) -> Applied:
        return _events.apply_one(self._control, when, **keys)

    def _has_output(self) -> bool:
        return bool(self._processes) or (self._log.exists() and self._log.stat().st_size > 0)

    def _stored_tail(self) -> str:
        """The end of its log once the run has gone, with secrets masked."""
        line = [_executable.find(), "log-tail", "--", str(self._log.parents[1]), self.name]
        said = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True).stdout
        return str(json.loads(said)) if said else ""

    def _last_lines(self, *, skip_silent: bool = False) -> str:
        """The ends of its log and of its background programs' output, for a message."""
        title = f"the log of {self.name}"
        try:
            info = self.info
        except EmudError:
            tail = self._stored_tail()
        else:
            verb = "is" if info["status"].isalpha() else "has"
            title += f", which {verb} {info['status']},"
            tail = "\n".join(info["log"])
        own = quote(title, tail) if tail or not skip_silent else ""
        return own + "".join(it._quote(f"the output of {it}") for it in self._processes)
