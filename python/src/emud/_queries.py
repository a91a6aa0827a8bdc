"""Queries to the protocols, and their answers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ._control import Control
from ._errors import QueryFailed, RunEnded
from ._waiting import PATIENCE, require_seconds, timed_out


@dataclass(frozen=True)
class Answer:
    """One line of `answers.jsonl`. Times are seconds from time 0."""

    id: str
    node: str
    protocol: str
    asked: float
    answered: float
    #: `complete`, `partial` or `failed`.
    status: str
    error: str | None
    rows: list[dict[str, Any]]
    #: The protocol's own fields, such as a SIB's `change`.
    details: dict[str, Any]

    @classmethod
    def _of(cls, record: dict[str, Any]) -> Answer:
        details = dict(record)
        keys = ("id", "node", "protocol", "asked", "answered", "status", "error", "rows")
        return cls(**{key: details.pop(key, None) for key in keys}, details=details)


class Subscription:
    """A query that goes on answering. Iterating waits for each answer, until the query ends."""

    def __init__(
        self, control: Control, node: str, protocol: str, text: str, context: Callable[[], str]
    ) -> None:
        self._control = control
        self._context = context
        self._call = control.call({"Ask": {"node": node, "protocol": protocol, "text": text}})
        self._is_open = True
        try:
            #: What `answers.jsonl` calls it.
            self.id: str = self._call.receive()[1]
        except BaseException:
            self._close()
            raise
        self._what = f"an answer to {self.id} from {protocol} in {node}"

    def next(self, timeout: float | None = PATIENCE, *, check: bool = True) -> Answer:
        """Waits for an answer. One that is `failed` raises `QueryFailed`, if `check` is true."""
        require_seconds(timeout=timeout)
        answer = self._receive(timeout, check)
        if answer is None and self._control.is_ending():
            raise RunEnded(f"while waiting for {self._what}: {self._control.ended()}")
        if answer is None:
            raise QueryFailed(f"waited for {self._what}, but that query has ended")
        return answer

    def stop(self) -> None:
        """Has the node end the query, if it still stands."""
        if self._is_open:
            with contextlib.suppress(RunEnded):
                self._control.request({"Stop": self.id})
            self._close()

    def __iter__(self) -> Iterator[Answer]:
        with contextlib.suppress(RunEnded):
            while (answer := self._receive(None, True)) is not None:
                yield answer

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _receive(self, timeout: float | None, check: bool) -> Answer | None:
        if not self._is_open:
            return None
        if not self._call.is_readable(timeout):
            raise timed_out(self._what, timeout, self._context())
        try:
            kind, record = self._call.receive()
        except BaseException:
            self._close()
            raise
        if kind != "Answer":
            self._close()
            return None
        answer = Answer._of(record)
        if check and answer.status == "failed":
            if self._control.is_ending():
                raise self._control.ended()
            raise QueryFailed(f"{self.id} has failed in {answer.node}: {answer.error}", answer)
        return answer

    def _close(self) -> None:
        self._is_open = False
        self._call.close()
