"""Gives a run events."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ._control import Control
from ._errors import InputError, warn
from ._json import Duration, Position, dumps, given, with_unit

#: As a scenario has it: a mapping, or YAML.
Event = Mapping[str, Any] | str


@dataclass(frozen=True)
class Applied:
    """An event that the run has taken."""

    #: When it takes effect, in seconds from time 0.
    at: float
    #: What it does, in words.
    text: str


def apply(control: Control, events: Event | list[Event]) -> list[Applied]:
    """Returns once they hold. A faulty one does not stop the rest, and is raised after them."""
    text = events if isinstance(events, str) else dumps(events)
    return _accept(control.request({"Event": text}))


def apply_one(control: Control, when: Duration | None, **keys: object) -> Applied:
    """Of the keys, those that are None are left out."""
    return apply(control, given(at=with_unit(when, "s"), **keys))[0]


def move(node: str, to: Position, speed: float | str | None) -> dict[str, Any]:
    return given(node=node, to=to, speed=with_unit(speed, "m/s"))


def moves(positions: Mapping[str, Position], speed: float | str | None) -> list[Event]:
    return [{"move": move(node, to, speed)} for node, to in positions.items()]


class EventStream:
    """Hands events over without waiting until they hold. The end of a `with` block waits for all.

    A caller that is quicker than the run is held up. No event is dropped.
    """

    def __init__(self, control: Control) -> None:
        self._control = control
        self._count = 0

    def send(self, events: Iterable[Event]) -> list[Applied]:
        """Up to 256 of them take effect together."""
        lines = []
        for event in events:
            self._count += 1
            text = event if isinstance(event, str) else dumps(event)
            lines.append({"number": self._count, "text": text})
        return _accept(self._control.request({"Lines": lines}))

    def move(
        self, positions: Mapping[str, Position], *, speed: float | str | None = None
    ) -> list[Applied]:
        """Sends each node to its position."""
        return self.send(moves(positions, speed))

    def flush(self) -> None:
        """Waits until every event so far holds."""
        self._control.request("AwaitEvents")

    def __enter__(self) -> EventStream:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.flush()


def _accept(outcomes: list[dict[str, Any]]) -> list[Applied]:
    taken = [outcome["Ok"] for outcome in outcomes if "Ok" in outcome]
    for event in taken:
        for warning in event.get("warnings", []):
            warn(f"{event['text']}: {warning}")
    if len(taken) < len(outcomes):
        raise InputError("\n".join(outcome["Err"] for outcome in outcomes if "Err" in outcome))
    return [Applied(event["at"], event["text"]) for event in taken]
