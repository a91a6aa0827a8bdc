"""What all these tests share. They need the package installed, and EMUD or `emud` on the PATH."""

import os
import shutil
from collections.abc import Callable, Generator
from pathlib import Path

import pytest

import emud


@pytest.fixture(scope="session")
def checkout() -> Path:
    """The repository's root."""
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def emud_program() -> str:
    """The path of the program that is being tested."""
    return emud._executable.find()


@pytest.fixture(scope="session")
def require() -> Callable[..., None]:
    """`require("sumo")` skips the test if that program is not installed."""

    def check(*programs: str) -> None:
        for program in programs:
            if shutil.which(program) is None:
                pytest.skip(f"`{program}` is not installed")

    return check


@pytest.fixture
def trio(emud_up: emud.Up) -> emud.Run:
    """The nodes a, b and c, which all hear each other and run nothing."""
    nodes = {"a": {"at": [0, 0]}, "b": {"at": [60, 0]}, "c": {"at": [0, 80]}}
    return emud_up({"duration": "forever", "nodes": nodes})


@pytest.fixture(autouse=True)
def _outside_the_checkout(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, emud_program: str
) -> None:
    """Each test works in a folder of its own, so that its results do not land in the tree."""
    monkeypatch.setenv("EMUD", emud_program)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin:/sbin")
    monkeypatch.chdir(tmp_path)


def _refuse_skip_in_ci(report: pytest.TestReport | pytest.CollectReport) -> None:
    if report.skipped and os.environ.get("CI") and isinstance(report.longrepr, tuple):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI. {report.longrepr[2]}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    _refuse_skip_in_ci(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _refuse_skip_in_ci(report)
    return report
