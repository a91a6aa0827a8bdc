"""The `emud_up` fixture, and what a failed test says of its runs. pytest loads this by itself."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ._launch import Scenario, up
from ._run import Run

_RUNS = pytest.StashKey[list[Run]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("emud").addoption(
        "--emud-out",
        metavar="DIR",
        help="Put the results of each test's runs under DIR, and not in a temporary folder.",
    )


@pytest.fixture
def emud_up(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Callable[..., Run]]:
    """`emud.up`, for runs that end with the test. A file is looked for beside the test first."""
    runs = request.node.stash.setdefault(_RUNS, [])
    named = request.config.getoption("--emud-out")
    parent = request.config.invocation_params.dir / named if named else tmp_path
    prefix = re.sub(r"[^\w.-]+", "_", request.node.name)[:60] + "-"

    def start(scenario: Scenario, **options: Any) -> Run:  # noqa: ANN401
        __tracebackhide__ = True
        if isinstance(scenario, str | os.PathLike) and (request.path.parent / scenario).is_file():
            scenario = request.path.parent / scenario
        if options.get("out") is None:
            parent.mkdir(parents=True, exist_ok=True)
            options["out"] = tempfile.mkdtemp(prefix=prefix, dir=parent)
        runs.append(ends.enter_context(up(scenario, **options)))
        return runs[-1]

    with contextlib.ExitStack() as ends:
        yield start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    if not report.failed or report.when == "teardown":
        return
    # A fixture of the user's own may have given the test a run too.
    given = [value for value in getattr(item, "funcargs", {}).values() if isinstance(value, Run)]
    for run in dict.fromkeys(item.stash.get(_RUNS, []) + given):
        text = f"report: {run.folder / 'report.html'}{run._context()}"
        # As part of the failure itself, it reaches JUnit files and outlasts `--show-capture=no`.
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection(f"emud run {run.name}", text)  # type: ignore[union-attr]
        else:
            report.sections.append((f"emud run {run.name}", text))
        # The test has failed already, so the same cause need not be an error of its teardown.
        if run in item.stash.get(_RUNS, []):
            run._check = False
