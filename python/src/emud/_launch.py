"""Starts runs and sweeps."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

from . import _executable
from ._errors import RunFailed
from ._json import Duration, dumps, given, with_unit
from ._results import Results, SweepResults
from ._run import Run

PathName = str | os.PathLike[str]
#: A path, the name of a built-in scenario, or what a scenario's file would hold.
Scenario = PathName | Mapping[str, Any]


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
    flags = ["--detach", "--json", *_flags(set, duration, seed=seed, backend=backend, out=out)]
    flags += _flags(None, None, name=name) + (["--web"] if web else [])
    ended = _up(scenario, flags)
    if ended.returncode != 0:
        raise _executable.failure(ended)
    return Run(json.loads(ended.stdout), check=check)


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
    ended = _up(scenario, _flags(set, duration, seed=seed, backend=backend, out=out))
    results = Results(_folder(ended))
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
    ended = _executable.command(["sweep", *flags, "--", os.fspath(file)])
    results = SweepResults(_folder(ended))
    if check and ended.returncode != 0:
        raise RunFailed(ended.stdout.strip())
    return results


def _flags(set: Mapping[str, Any] | None, duration: Duration | None, **others: object) -> list[str]:
    settings = {**(set or {}), **given(duration=with_unit(duration, "s"))}
    flags = [f"--set={key}={dumps(value)}" for key, value in settings.items()]
    return flags + [f"--{flag}={value}" for flag, value in given(**others).items()]


def _up(scenario: Scenario, flags: list[str]) -> subprocess.CompletedProcess[str]:
    if isinstance(scenario, Mapping):
        return _executable.command(["up", *flags, "-"], stdin=dumps(scenario))
    return _executable.command(["up", *flags, "--", os.fspath(scenario)])


def _folder(ended: subprocess.CompletedProcess[str]) -> str:
    """The folder of the report that a command has named."""
    reports: list[str] = re.findall(r"^Report: +(.*)", ended.stdout, re.MULTILINE)
    if not reports:
        raise _executable.failure(ended)
    return os.path.dirname(reports[-1])
