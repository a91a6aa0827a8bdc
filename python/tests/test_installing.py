"""Installing the package with pip, in a fresh environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import emud

#: It has neither pandas nor pytest.
TRIAL = """
import importlib.metadata, importlib.resources, emud
assert importlib.resources.files("emud").joinpath("py.typed").is_file()
(plugin,) = importlib.metadata.entry_points(group="pytest11")
with emud.up({"nodes": {"a": {}}}) as run:
    name = run["a"].exec("uname -n").stdout.strip()
print(emud.__file__, importlib.metadata.version("emud"), plugin.value, name, run.results.flows)
"""


@pytest.fixture
def source(checkout: Path) -> Path:
    """A copy of the package's folder, in which a build may leave what it likes."""
    return shutil.copytree(checkout / "python", Path("repository/python").resolve())


def pip(*arguments: str | Path) -> None:
    quiet = ["--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", *quiet, *arguments], check=True, timeout=300)


def install_and_try(*arguments: str | Path) -> None:
    fresh = Path("fresh").resolve()
    venv.create(fresh, symlinks=True)
    pip("--python", fresh / "bin/python", "install", *arguments)
    said = subprocess.check_output([fresh / "bin/python", "-I", "-c", TRIAL], text=True)
    path, *rest = said.split()
    assert Path(path).is_relative_to(fresh)
    assert rest == [emud.__version__, "emud.pytest_plugin", "a", "[]"]


def test_it_installs_from_a_wheel_and_needs_nothing_else(source: Path) -> None:
    pip("wheel", "--no-build-isolation", "--no-index", "--wheel-dir", "dist", source)
    install_and_try("--no-index", f"dist/emud-{emud.__version__}-py3-none-any.whl")


def test_it_installs_from_a_git_url(source: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git = ["git", "-C", source.parent, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Add the package"]):
        subprocess.run([*git, *arguments], check=True)
    install_and_try("--no-cache-dir", f"git+{source.parent.as_uri()}#subdirectory=python")
