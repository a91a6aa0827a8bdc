"""What the medium does between two nodes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Link:
    """One direction of a link. What does not apply, or is not known, is None."""

    sender: str
    receiver: str
    network: str
    #: Whether frames can cross it.
    up: bool
    #: Why, or why not.
    reason: str
    cut: bool
    #: In metres.
    distance: float | None
    #: In dBm.
    signal: float | None
    #: In dB.
    snr: float | None
    #: In bits a second.
    rate: int | None
    #: In seconds, as is `jitter`.
    delay: float | None
    jitter: float | None
    #: From 0 to 1.
    loss: float | None
    #: Frames since time 0.
    delivered: int | None
    #: Frames since time 0, by `loss`, `collision` and `queue`.
    dropped: dict[str, int | None]
    #: The gains and losses that make up the signal.
    budget: dict[str, float | None]
    #: The jammers' power at the receiver, in dBm.
    jamming: float | None

    @classmethod
    def _of(cls, report: dict[str, Any]) -> Link:
        named = {**report, "sender": report["from"], "receiver": report["to"]}
        return cls(**{field: named[field] for field in cls.__dataclass_fields__})
