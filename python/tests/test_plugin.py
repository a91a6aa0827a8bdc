"""The pytest plugin, as a user's own pytest meets it."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import emud

SCENARIO = """
duration: forever
nodes:
  server:
    command: echo listening with $KEY; until [ -e {dir}/crash ]; do sleep 0.05; done; exit 3
    environment: {KEY: hunter22}
    ready: {log: listening}
  client: {}
"""

OUTCOMES = """
import emud, pytest

def crash(run):
    run["server"].exec("touch $EMUD_DIR/crash")
    run.wait_for(lambda: run["server"].status != "running")

@pytest.fixture(scope="module")
def shared(request):
    with emud.up(request.path.with_name("app.yaml"), out="shared") as run:
        yield run

@pytest.fixture
def broken(emud_up):
    emud_up("app.yaml")
    raise OSError("no licence")

def test_passes(emud_up):
    assert emud_up("app.yaml", out="own").name != emud_up("app.yaml").name

def test_asserts(emud_up):
    run = emud_up("app.yaml")
    run["client"].spawn("echo retrying; sleep 600").wait_for_output("retrying")
    assert not run

def test_asserts_after_down(emud_up):
    assert not emud_up("app.yaml").down().passed

def test_times_out(emud_up):
    emud_up("app.yaml")["server"].wait_for_log("never", timeout=0)

def test_has_a_shared_run(shared):
    assert not shared

def test_has_a_broken_fixture(broken):
    pass

def test_misses_a_crash(emud_up):
    crash(emud_up("app.yaml"))

def test_sees_a_crash(emud_up):
    crash(emud_up("app.yaml"))
    assert False

def test_is_interrupted(emud_up):
    emud_up("app.yaml", out="interrupted")
    raise KeyboardInterrupt
"""

SIDE_BY_SIDE = """
import pathlib, pytest

@pytest.mark.parametrize("own, other", [("a", "b"), ("b", "a")])
def test_meets_the_other(emud_up, own, other):
    run = emud_up("app.yaml")
    pathlib.Path(own).write_text(run.name)
    run.wait_for(pathlib.Path(other).exists, timeout=60)
    run["client"].exec("ping -c 1 -w 30 server")
    assert own == "a"
"""


def pytest_on(tests: str, folder: Path, *flags: str) -> dict[str, list[tuple[str, str]]]:
    """Each test's failures and errors, as the JUnit file has them."""
    (folder / "tests").mkdir()
    (folder / "tests/app.yaml").write_text(SCENARIO)
    (folder / "tests/test_app.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "--junit-xml=junit.xml", "--basetemp=tmp", *flags]
    subprocess.run([*command, "tests"], cwd=folder, timeout=300, check=False)
    outcomes: dict[str, list[tuple[str, str]]] = {}
    for case in ElementTree.parse(folder / "junit.xml").iterfind(".//testcase[@name]"):
        outcomes.setdefault(case.attrib["name"], []).extend((it.tag, it.text or "") for it in case)
    return outcomes


def report_in(text: str) -> Path:
    (path,) = set(re.findall(r"report: (\S+)", text))
    return Path(path)


def test_runs_end_with_their_tests_and_failures_describe_them(tmp_path: Path) -> None:
    outcomes = pytest_on(OUTCOMES, tmp_path, "--emud-out=kept")

    assert outcomes["test_passes"] == []
    for name, kind in [
        ("test_asserts", "failure"),
        ("test_asserts_after_down", "failure"),
        ("test_times_out", "failure"),
        ("test_has_a_shared_run", "failure"),
        ("test_has_a_broken_fixture", "error"),
        ("test_sees_a_crash", "failure"),
        ("test_misses_a_crash", "error"),
    ]:
        ((found, text),) = outcomes[name]
        assert found == kind, name
        assert report_in(text).is_file(), name
        assert "| listening with ***" in text, name
        assert "hunter22" not in text, name
    assert "| retrying" in outcomes["test_asserts"][0][1]
    assert "_waiting.py" not in outcomes["test_times_out"][0][1]
    assert "RunFailed" in outcomes["test_misses_a_crash"][0][1]

    kept = list(Path("kept").iterdir())
    assert len(kept) == 7
    assert report_in(outcomes["test_asserts"][0][1]).parent.name.startswith("test_asserts-")
    # A run that was still going would have no summary, and one that was left would be interrupted.
    statuses = [emud.Results(folder).status for folder in [*kept, "own", "interrupted"]]
    assert sorted(statuses) == ["failed"] * 2 + ["passed"] * 7


def test_runs_of_one_scenario_go_side_by_side_under_xdist(tmp_path: Path) -> None:
    outcomes = pytest_on(SIDE_BY_SIDE, tmp_path, "-n", "2")

    assert Path("a").read_text() != Path("b").read_text()
    assert outcomes["test_meets_the_other[a-b]"] == []
    ((_, text),) = outcomes["test_meets_the_other[b-a]"]
    assert "assert 'b' == 'a'" in text
    assert "| listening with ***" in text
    assert report_in(text).is_file()
    assert report_in(text).is_relative_to(tmp_path / "tmp")
