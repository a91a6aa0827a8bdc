"""Starts runs and sweeps."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from . import _command
from ._command import Outcome
from ._errors import EmudError, InputError, RunFailed
from ._json import Duration, dumps, dumps_indented, given, with_unit
from ._results import Results, SweepResults, explain
from ._run import Run

PathName = str | os.PathLike[str]
#: A path, the name of a built-in scenario, or what a scenario's file would hold.
Scenario = PathName | Mapping[str, Any]


class Up(Protocol):
    """The type of `up`, and of pytest's `emud_up` fixture."""

    def __call__(
        self,
        scenario: Scenario,
        *,
        set: Mapping[str, Any] | None = None,
        duration: Duration | None = None,
        seed: int | None = None,
        backend: str | None = None,
        out: PathName | None = None,
        name: str | None = None,
        web: bool = False,
        check: bool = True,
    ) -> Run: ...


def up(
    scenario: Scenario,
    *,
    set: Mapping[str, Any] | None = None,
    duration: Duration | None = None,
    seed: int | None = None,
    backend: str | None = None,
    out: PathName | None = None,
    name: str | None = None,
    web: bool = False,
    check: bool = True,
) -> Run:
    """Starts a run in real time, and returns at its time 0. The keywords are `emud up`'s flags.

    The run ends with this process at the latest. If it does not pass, bringing it down raises
    `RunFailed`, unless `check` is false.
    """
    flags = _flags(set, duration, seed=seed, backend=backend, out=out, name=name)
    if web:
        flags.append("--web")
    outcome = _up(scenario, ["--detach", "--json", *flags], undo=_interrupt)
    if outcome.status != 0:
        raise _failure_to_start(outcome, out)
    return Run(json.loads(outcome.stdout), check=check)


def run(
    scenario: Scenario,
    *,
    set: Mapping[str, Any] | None = None,
    duration: Duration | None = None,
    seed: int | None = None,
    backend: str | None = None,
    out: PathName | None = None,
    check: bool = True,
) -> Results:
    """Runs a scenario to its end, on any backend.

    If it does not pass, that raises `RunFailed`, unless `check` is false.
    """
    outcome = _up(scenario, _flags(set, duration, seed=seed, backend=backend, out=out))
    results = Results(outcome.folder())
    results._warn_if_degraded()
    if check:
        results.check()
    return results


def sweep(
    file: PathName,
    *,
    set: Mapping[str, Any] | None = None,
    duration: Duration | None = None,
    seeds: int | None = None,
    backend: str | None = None,
    jobs: int | None = None,
    out: PathName | None = None,
    check: bool = True,
) -> SweepResults:
    """Runs a sweep, or resumes it. The keywords are `emud sweep`'s flags.

    If that command fails, this raises `RunFailed`, unless `check` is false.
    """
    flags = _flags(set, duration, seeds=seeds, backend=backend, jobs=jobs, out=out)
    outcome = _command.execute("sweep", [*flags, "--", os.fspath(file)])
    results = SweepResults(outcome.folder())
    if check and outcome.status != 0:
        raise RunFailed(outcome.stdout.strip())
    return results


def _flags(set: Mapping[str, Any] | None, duration: Duration | None, **others: object) -> list[str]:
    settings = {**(set or {}), **given(duration=with_unit(duration, "s"))}
    flags = [f"--set={key}={dumps(value)}" for key, value in settings.items()]
    for flag, value in given(**others).items():
        flags.append(f"--{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return flags


def _up(scenario: Scenario, flags: list[str], undo: Callable[[str], None] | None = None) -> Outcome:
    if isinstance(scenario, Mapping):
        return _command.execute("up", [*flags, "-"], dumps_indented(scenario), undo)
    return _command.execute("up", [*flags, "--", os.fspath(scenario)], undo=undo)


def _interrupt(description: str) -> None:
    Run(json.loads(description), check=False)._interrupt()


def _failure_to_start(outcome: Outcome, out: PathName | None) -> EmudError:
    """A run that ends before time 0 prints its summary to standard error."""
    summary = re.search(r"^\{$.*^\}$", outcome.stderr, re.MULTILINE | re.DOTALL)
    if refusal := re.search(r"^error: --detach: (.*)", outcome.stderr, re.MULTILINE):
        return InputError(f"{refusal[1]}\n  help: `emud.run` runs a scenario to its end")
    if summary is None:
        return outcome.failure()
    if out is None:
        return RunFailed(explain(json.loads(summary[0])))
    return Results(out)._failure()
