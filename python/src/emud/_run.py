"""A live run."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from . import _events
from ._control import Control
from ._errors import EmudError, InputError, RunEnded
from ._events import Applied, Event, EventStream
from ._json import Duration, Position, given
from ._links import Link
from ._node import Node
from ._results import Results, log_path
from ._waiting import PATIENCE, require_seconds, timed_out, wait_until

#: A node, or the name of a node or a group.
Named = Node | str

#: How many nodes a message quotes.
_QUOTED_NODES = 12

T = TypeVar("T")


class Run:
    """What `emud.up` returns. The end of a `with` block brings it down.

    An event with a `when` is set for that time of the run. Without one, it holds on return.
    """

    def __init__(self, description: dict[str, Any], *, check: bool) -> None:
        #: What `emud ps` and the other commands call it.
        self.name: str = description["name"]
        #: Its results folder.
        self.folder = Path(description["folder"])
        self.backend: str = description["backend"]
        #: The live page's address, if `web` was asked for.
        self.url: str | None = description["url"]
        self._control = Control(description)
        self._check = check
        self._nodes: dict[str, Node] = {}
        self._results: Results | None = None

    def __repr__(self) -> str:
        return f"<emud.Run {self.name}>"

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.down()
        else:
            self._interrupt()

    def __getitem__(self, name: str) -> Node:
        if not isinstance(name, str):
            raise TypeError(f"a node is found by its name, not by {name!r}")
        if name not in self._nodes:
            try:
                # The run refuses a name that it does not know.
                self._control.request({"Logs": [name]})
            except RunEnded:
                if not log_path(self.folder, name).exists():
                    raise
        return self._node(name)

    def __contains__(self, name: object) -> bool:
        return name in self.positions()

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes())

    def nodes(self, group: str | None = None) -> list[Node]:
        """The nodes that are present, or those of one group."""
        return [self._node(name) for name in self.positions(group)]

    def positions(self, group: str | None = None) -> dict[str, tuple[float, ...]]:
        """Where those nodes are, all at the same instant."""
        positions = self._control.request({"Positions": group})
        return {name: tuple(position) for name, position in positions.items()}

    @property
    def time(self) -> float:
        """The seconds since time 0."""
        return float(self._control.request("Time"))

    def ticks(self, interval: float, until: float | None = None) -> Iterator[float]:
        """Yields the run's time every `interval`, without drift, until a time or the end."""
        require_seconds(interval=interval, until=until)
        with contextlib.suppress(RunEnded):
            first = self.time
            for count in itertools.count():
                due = first + count * interval
                if until is not None and due >= until:
                    return
                time.sleep(max(due - self.time, 0))
                yield self.time

    def link(self, sender: Named, receiver: Named, network: str | None = None) -> Link:
        """One direction between two nodes, on a network or on the first that they share."""
        both_ways = self._control.request({"Link": [_names([sender, receiver]), network]})[0]
        return Link._of(both_ways[0])

    def wait_for(
        self,
        condition: Callable[[], T | None],
        what: str | None = None,
        timeout: float | None = PATIENCE,
    ) -> T:
        """Calls a function until its result is true, and returns that. `what` names it."""

        def look() -> T | None:
            if found := condition():
                return found
            self._control.request("Wait")
            return None

        return wait_until(look, what or _describe(condition), timeout, self._last_lines)

    def event(self, event: Event) -> Applied:
        """Applies any event, as a scenario would have it."""
        applied = _events.apply(self._control, event)
        if not applied:
            raise InputError("there is no event in an empty list")
        return applied[-1]

    def events(self, events: Iterable[Event]) -> list[Applied]:
        """Applies several. Up to 256 take effect together."""
        return _events.apply(self._control, list(events))

    def stream(self) -> EventStream:
        """For events and positions that keep coming."""
        return EventStream(self._control)

    def move(
        self, positions: Mapping[str, Position], *, speed: float | str | None = None
    ) -> list[Applied]:
        """Sends each node to its position, together."""
        return self.events(_events.moves(positions, speed))

    def add(
        self,
        name: str,
        *,
        at: Position | None = None,
        group: str | None = None,
        when: Duration | None = None,
        **settings: object,
    ) -> Node:
        """Adds a node with a group's settings or its own, or brings back one that was removed."""
        keys = given(at=at, group=group, **settings)
        self._event(when, add=dict(node=name, **keys) if keys else name)
        return self._node(name)

    def remove(self, node: Named, *, when: Duration | None = None) -> Applied:
        """Takes a node out of the run. Its programs get SIGTERM."""
        return self._event(when, remove=_name(node))

    def cut(
        self, a: Named, b: Named, *, network: str | None = None, when: Duration | None = None
    ) -> Applied:
        """Stops two nodes from hearing each other."""
        return self._event(when, cut=_names([a, b]), network=network)

    def restore(
        self, a: Named, b: Named, *, network: str | None = None, when: Duration | None = None
    ) -> Applied:
        """Ends a cut."""
        return self._event(when, restore=_names([a, b]), network=network)

    def partition(
        self,
        *sides: Named | Iterable[Named] | Iterable[Iterable[Named]],
        network: str | None = None,
        when: Duration | None = None,
    ) -> Applied:
        """Each side is a node, a group or a list of those. The other nodes make one more side."""
        lists = [_names([side] if isinstance(side, Named) else side) for side in sides]
        # The one list of lists that a scenario has will do too.
        if len(lists) == 1 and any(isinstance(side, list) for side in lists[0]):
            lists = lists[0]
        return self._event(when, partition=lists, network=network)

    def heal(self, *, when: Duration | None = None) -> Applied:
        """Ends the partition."""
        return self._event(when, heal=True)

    def set_link(
        self,
        a: Named,
        b: Named,
        *,
        one_way: bool = False,
        network: str | None = None,
        when: Duration | None = None,
        **settings: object,
    ) -> Applied:
        """Sets `delay`, `jitter`, `loss` or `rate` both ways, or only from `a` to `b`."""
        ends = {"from": _name(a), "to": _name(b)} if one_way else {"between": _names([a, b])}
        return self._event(when, link={**ends, **settings}, network=network)

    def set_medium(
        self,
        *,
        node: Named | None = None,
        network: str | None = None,
        when: Duration | None = None,
        **settings: object,
    ) -> Applied:
        """Sets `range`, `rate`, `loss` and the like for what all send, or one node or group."""
        sender = None if node is None else _name(node)
        return self._event(when, medium=settings, node=sender, network=network)

    def down(self, *, check: bool | None = None) -> Results:
        """Ends the run. If it has not passed, that raises `RunFailed` unless `check` is false."""
        return self._judge(self._end("Down"), check)

    def wait(self, timeout: float | None = None, *, check: bool | None = None) -> Results:
        """The same, but it waits for the run to end by itself."""
        require_seconds(timeout=timeout)
        return self._judge(self._await_end("Wait", timeout), check)

    @property
    def results(self) -> Results:
        """Those of a run that has ended."""
        if self._results is not None:
            return self._results
        if self._control.is_ending():
            return self._await_end("Wait", None)
        raise EmudError(
            f"the run `{self.name}` is still going\n"
            "  help: read its results after the `with` block, or call `down()` or `wait()`"
        )

    def _interrupt(self) -> None:
        """Ends it for an exception, which says more than the run's own failure would."""
        with contextlib.suppress(EmudError):
            self._judge(self._end("Interrupt"), check=False)

    def _end(self, request: str) -> Results:
        if self._results is None and not self._control.is_ending():
            self._control.was_brought_down = True
        return self._await_end(request, None)

    def _await_end(self, request: str, timeout: float | None) -> Results:
        if self._results is None:
            with contextlib.suppress(RunEnded), self._control.call(request) as call:
                call.receive()
                if not call.is_readable(timeout):
                    raise timed_out(
                        f"the end of the run `{self.name}`", timeout, self._last_lines()
                    )
            self._results = Results(self.folder)
            self._results._warn_if_degraded()
        return self._results

    def _judge(self, results: Results, check: bool | None) -> Results:
        should_check = self._check if check is None else check
        # The end of a `with` block does not raise the same failure a second time.
        self._check = False
        if should_check:
            results.check()
        return results

    def _event(self, when: Duration | None, **keys: object) -> Applied:
        return _events.apply_one(self._control, when, **keys)

    def _node(self, name: str) -> Node:
        if name not in self._nodes:
            self._nodes[name] = Node(self._control, name, log_path(self.folder, name))
        return self._nodes[name]

    def _quoted_nodes(self) -> list[Node]:
        """Of those that have printed anything, first the ones that the caller has used."""
        names = [*self._nodes, *sorted(log.stem for log in self.folder.glob("logs/*.log"))]
        nodes = (self._node(name) for name in dict.fromkeys(names))
        return list(itertools.islice(filter(Node._has_output, nodes), _QUOTED_NODES))

    def _last_lines(self) -> str:
        return "".join(node._last_lines(skip_silent=True) for node in self._quoted_nodes())


def _name(node: Named) -> str:
    return node.name if isinstance(node, Node) else node


def _names(nodes: Iterable[Any]) -> list[Any]:
    return [_name(node) if isinstance(node, Named) else _names(node) for node in nodes]


def _describe(condition: Callable[[], object]) -> str:
    name = getattr(condition, "__name__", repr(condition))
    with contextlib.suppress(OSError):
        if name == "<lambda>":
            return f"the condition in `{inspect.getsource(condition).strip()}`"
    return f"`{name}`"
