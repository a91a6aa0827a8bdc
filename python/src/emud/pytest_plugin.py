"""The `emud_up` fixture, and what a failed test says of its runs. pytest loads this by itself."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ._errors import EmudError
from ._launch import Scenario, Up, up
from ._run import Run

_RUNS = pytest.StashKey[list[Run]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("emud").addoption(
        "--emud-out",
        metavar="DIR",
        help="Put the results of each test's runs under DIR, and not in a temporary folder.",
    )


def pytest_configure() -> None:
    """The traceback of an `EmudError` ends at the user's own line."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            vars(module)["__tracebackhide__"] = _is_emuds


def _is_emuds(raised: pytest.ExceptionInfo[BaseException] | None) -> bool:
    return raised is not None and raised.errisinstance(EmudError)


@pytest.fixture
def emud_up(request: pytest.FixtureRequest, tmp_path: Path) -> Up:
    """`emud.up`, for runs that end with the test. A file is looked for beside the test first."""
    runs: list[Run] = request.node.stash.setdefault(_RUNS, [])
    named = request.config.getoption("--emud-out")
    parent = request.config.invocation_params.dir / named if named else tmp_path
    prefix = re.sub(r"[^\w.-]+", "_", request.node.name)[:60] + "-"

    def start(scenario: Scenario, **options: Any) -> Run:  # noqa: ANN401
        if isinstance(scenario, str | os.PathLike) and (request.path.parent / scenario).is_file():
            scenario = request.path.parent / scenario
        if options.get("out") is None:
            parent.mkdir(parents=True, exist_ok=True)
            options["out"] = tempfile.mkdtemp(prefix=prefix, dir=parent)
        run = up(scenario, **options)
        request.addfinalizer(run.down)
        runs.append(run)
        return run

    return start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    own = item.stash.get(_RUNS, [])
    if call.excinfo is not None:
        # The test has its outcome, so the same cause need not be an error of its teardown too.
        for run in own:
            run._check = False
    report: pytest.TestReport = (yield).get_result()
    if report.failed:
        # A fixture of the user's own may have given the test a run too.
        fixtures = getattr(item, "funcargs", None) or {}
        given = [value for value in fixtures.values() if isinstance(value, Run)]
        for run in dict.fromkeys(own + given):
            _describe(run, report)


def _describe(run: Run, report: pytest.TestReport) -> None:
    title = f"emud run {run.name}"
    text = f"report: {run.folder / 'report.html'}{run._last_lines()}"
    # As part of the failure itself, it reaches JUnit files and outlasts `--show-capture=no`.
    if add_section := getattr(report.longrepr, "addsection", None):
        add_section(title, text)
    else:
        report.sections.append((title, text))
