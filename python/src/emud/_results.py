"""The folders that runs and sweeps leave."""

from __future__ import annotations

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _tables
from ._errors import HostError, InputError, RunFailed, warn
from ._queries import Answer
from ._tables import Table
from ._waiting import quote

#: The format of `summary.json` and of `sweep.json`.
_FORMAT = 1
#: How many failed nodes a message quotes. The report has the rest.
_QUOTED_FAILURES = 5


class Results:
    """A run's results folder. `results["traffic.delivery_ratio"]` is a metric's value."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        latest = Path(folder, "latest")
        self.folder = (latest if latest.is_symlink() else Path(folder)).resolve()
        if (self.folder / "run.json").exists() and not (self.folder / "summary.json").exists():
            raise HostError(
                f"{self.folder} has no summary: its run is still going, or was killed\n"
                f"  help: for what it has recorded, run `emud report {self.folder}`"
            )
        #: All of `summary.json`.
        self.summary = _read_json(self.folder / "summary.json")

    def __repr__(self) -> str:
        return f"<emud.Results {self.status} {self.folder}>"

    def __getitem__(self, metric: str) -> float:
        if metric not in self.metrics:
            raise KeyError(f"no metric `{metric}`; the run has {', '.join(self.metrics)}")
        return self.metrics[metric]

    def __contains__(self, metric: object) -> bool:
        return metric in self.metrics

    @property
    def status(self) -> str:
        """`passed`, `failed`, `interrupted` or `error`."""
        return str(self.summary["status"])

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def verdict(self) -> str:
        """`good` if the host kept up, and otherwise `degraded`."""
        return str(self.summary["fidelity"]["verdict"])

    @property
    def warnings(self) -> list[str]:
        """Those of the summary."""
        return list(self.summary["warnings"])

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Each metric's value, in seconds, bytes, ratios and so on."""
        return {name: metric["value"] for name, metric in self.summary["metrics"].items()}

    @property
    def report(self) -> Path:
        """The page to open in a browser."""
        return self.folder / "report.html"

    @cached_property
    def flows(self) -> Table:
        """`flows.csv`: a row for each flow of `traffic`."""
        return self._table("flows.csv", "flow", "kind", "from", "to")

    @cached_property
    def nodes(self) -> Table:
        """`nodes.csv`: a row for each node and metric."""
        return self._table("nodes.csv", "node", "metric", "unit")

    @cached_property
    def series(self) -> Table:
        """`series.csv`: a row for each metric, subject and step of time."""
        return self._table("series.csv", "metric", "subject")

    @cached_property
    def events(self) -> Table:
        """`events.csv`: a row for each event."""
        return self._table("events.csv", "event")

    @cached_property
    def answers(self) -> list[Answer]:
        """Those to all queries, written and live."""
        with (self.folder / "answers.jsonl").open(encoding="utf-8") as lines:
            return [Answer._of(json.loads(line)) for line in lines if line.endswith("\n")]

    def log(self, node: str) -> str:
        """What a node has printed."""
        try:
            return log_path(self.folder, node).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            raise InputError(f"{self.folder} has no log of `{node}`") from None

    def check(self) -> None:
        """Raises `RunFailed`, with the reasons, unless the run has passed."""
        if not self.passed:
            raise self._failure()

    def _failure(self) -> RunFailed:
        return RunFailed(f"{explain(self.summary)}\nreport: {self.report}", self)

    def _warn_if_degraded(self) -> None:
        if self.verdict == "degraded":
            reasons = "; ".join(self.summary["fidelity"]["reasons"])
            warn(f"the host did not keep up: {reasons}")

    def _table(self, name: str, *text: str) -> Table:
        if not (self.folder / name).exists():
            raise InputError(
                f"{self.folder} has no {name}\n  help: `tables: false` leaves it out; for the "
                f"results of an earlier release, run `emud report {self.folder}`"
            )
        return _tables.read(self.folder / name, text)


class SweepResults:
    """A sweep's folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).resolve()
        #: All of `sweep.json`.
        self.record = _read_json(self.folder / "sweep.json")

    def __repr__(self) -> str:
        return f"<emud.SweepResults {self.folder}>"

    @property
    def report(self) -> Path:
        """The page with the plots."""
        return self.folder / "report.html"

    @cached_property
    def runs(self) -> Table:
        """`runs.csv`: a row for each run, with a column for each axis and each metric."""
        return _tables.read(self.folder / "runs.csv", ["status", "folder", "warnings"])

    @cached_property
    def means(self) -> Table:
        """`means.csv`: a row for each point and metric, with its confidence interval."""
        return _tables.read(self.folder / "means.csv", ["metric", "unit"])

    def results(self, folder: str) -> Results:
        """Those of one run, by its `folder` in `runs`."""
        return Results(self.folder / folder)


def log_path(folder: Path, node: str) -> Path:
    return folder / "logs" / f"{node}.log"


def explain(summary: dict[str, Any]) -> str:
    """Why a run has not passed."""
    message = f"the status of the run is `{summary['status']}`"
    if summary["error"]:
        message += f": {summary['error']}"
    for failure in summary["failures"][:_QUOTED_FAILURES]:
        message += f"\n{failure['node']}: {failure['cause']}"
        message += quote("its log", failure["log_tail"])
    if len(summary["failures"]) > _QUOTED_FAILURES:
        message += f"\nand {len(summary['failures']) - _QUOTED_FAILURES} more"
    for expected in summary["expectations"]:
        if not expected["passed"]:
            value = "not measured" if expected["value"] is None else expected["value"]
            message += f"\nexpected {expected['expectation']}, but it is {value}"
    return message


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise InputError(f"{path} is not in format {_FORMAT}; it may come from a later emud")
    return content
