"""Finds lines in text that grows."""

import re
from collections.abc import Callable
from pathlib import Path

#: Text that a line must contain, or a compiled regular expression that must match within it.
Pattern = str | re.Pattern[str]

#: How much of what has been read is remembered, to find the place again in a shortened log.
_ANCHOR = 1024
#: The start of a log, which stays when emud shortens it.
_KEPT_HEAD = 4 << 20


def describe(pattern: Pattern) -> str:
    return repr(pattern) if isinstance(pattern, str) else f"a match of {pattern.pattern!r}"


class LineSearch:
    """Gives each line that matches once, in order. `read` gives the bytes that are new."""

    def __init__(self, pattern: Pattern, read: Callable[[], bytes]) -> None:
        self._pattern = re.compile(re.escape(pattern)) if isinstance(pattern, str) else pattern
        self._read = read
        self._unsearched = bytearray()

    def next(self, *, is_complete: bool) -> str | None:
        """`is_complete` says that the text can grow no more."""
        new = self._read()
        self._unsearched += new
        while self._unsearched:
            end = self._unsearched.find(b"\n") + 1
            # A line without an end may be a prompt. It counts once it has stopped growing.
            if not end and new and not is_complete:
                return None
            line = self._unsearched[: end or None].decode(errors="replace").rstrip("\r\n")
            is_match = self._pattern.search(line) is not None
            if not end and not is_match:
                return None
            del self._unsearched[: end or None]
            if is_match:
                return line
        return None


class BufferReader:
    """Reads what has been added to a buffer."""

    def __init__(self, buffer: bytearray) -> None:
        self._buffer = buffer
        self._offset = 0

    def read(self) -> bytes:
        new = bytes(self._buffer[self._offset :])
        self._offset += len(new)
        return new


class LogReader:
    """Reads what has been added to a node's log."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._anchor = b""

    def read(self) -> bytes:
        if not self._path.exists():
            return b""
        with self._path.open("rb") as log:
            log.seek(self._offset - len(self._anchor))
            if log.read(len(self._anchor)) != self._anchor:
                log.seek(0)
                found = log.read().find(self._anchor, _KEPT_HEAD)
                log.seek(_KEPT_HEAD if found < 0 else found + len(self._anchor))
                self._anchor = b""
            new = log.read()
            self._offset = log.tell()
        self._anchor = (self._anchor + new[-_ANCHOR:])[-_ANCHOR:]
        return new
