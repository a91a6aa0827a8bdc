"""The client's end of a run's control socket. The messages are those of `emud/control`."""

from __future__ import annotations

import array
import json
import select
import socket
import struct
from collections.abc import Sequence
from typing import Any

from ._errors import EmudError, HostError, InputError, QueryFailed, RunEnded
from ._json import dumps

_LENGTH = struct.Struct("<Q")
_CREDENTIALS = struct.Struct("3i")
_ERRORS: dict[str, type[EmudError]] = {
    "BadInput": InputError,
    "NotFound": InputError,
    "Failed": QueryFailed,
}


class Control:
    """Reaches one run. Each request has a connection of its own, so threads may share this."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._name: str = description["name"]
        self._address: str = description["socket"]
        self._pid: int = description["pid"]
        self._duration: float | None = description["duration"]
        self.was_brought_down = False

    def call(self, request: object, descriptors: Sequence[int] = ()) -> Call:
        """Sends a request whose replies the caller reads."""
        call = Call(self)
        try:
            call.connect(self._address, self._pid)
            call.send(request, descriptors)
        except BaseException:
            call.close()
            raise
        return call

    def request(self, request: object) -> Any:  # noqa: ANN401
        """Sends a request, and returns the content of its one reply."""
        with self.call(request) as call:
            return call.receive()[1]

    def is_ending(self) -> bool:
        """Whether the run has been brought down or is over. Its results may not be complete yet."""
        try:
            self.request("Time")
        except RunEnded:
            return True
        return False

    def ended(self) -> RunEnded:
        """The exception for what comes too late."""
        message = f"the run `{self._name}` has ended"
        if self._duration is not None and not self.was_brought_down:
            message += (
                f'\n  help: it was to last {self._duration:g}s; `duration="forever"` has no end'
            )
        return RunEnded(message)


class Call:
    """One connection. It closes when the run's process exits."""

    def __init__(self, control: Control) -> None:
        self._control = control
        self._socket = socket.socket(socket.AF_UNIX)
        # Whatever default the program has set for its own sockets.
        self._socket.settimeout(None)

    def connect(self, address: str, pid: int) -> None:
        try:
            self._socket.connect("\0" + address)
        except ConnectionError:
            raise self._control.ended() from None
        peer = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        # Once a run has ended, another may take its name.
        if _CREDENTIALS.unpack(peer)[0] != pid:
            raise self._control.ended()

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        text = dumps(message).encode()
        body = _varint(len(text)) + text
        attached = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))]
        try:
            self._socket.sendmsg([_LENGTH.pack(len(body))], attached, socket.MSG_NOSIGNAL)
            self._socket.sendall(body, socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise self._control.ended() from None

    def receive(self) -> tuple[str, Any]:
        """The next reply's kind and content. A refusal is raised."""
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        body = self._read(length)
        start = next(place for place, byte in enumerate(body) if byte < 0x80) + 1
        reply = json.loads(body[start:])
        if isinstance(reply, str):
            reply = {reply: None}
        kind, content = reply.popitem()
        if kind == "Ending":
            raise self._control.ended()
        if kind == "Refused":
            status, message = content
            raise _ERRORS.get(status, HostError)(message)
        return kind, content

    def is_readable(self, timeout: float | None) -> bool:
        """Whether a reply comes, or the run exits, within so many seconds."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(None if timeout is None else max(timeout, 0) * 1000))

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Call:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, length: int) -> bytes:
        received = bytearray()
        while len(received) < length:
            try:
                more = self._socket.recv(length - len(received))
            except ConnectionError:
                more = b""
            if not more:
                raise self._control.ended()
            received += more
        return bytes(received)


def _varint(number: int) -> bytes:
    """The length before a string, as postcard encodes it."""
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
