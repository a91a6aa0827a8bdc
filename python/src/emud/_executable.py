"""Finds the `emud` program, and checks its release."""

import functools
import os
import re
import shutil
import subprocess

from ._errors import ExecutableError
from ._version import __version__

_REMEDY = (
    f"install emud {__version__} with `cargo install --path emud --locked` in its checkout, "
    "or set EMUD to the program's path"
)


def find() -> str:
    """The program that EMUD names, or else the one on the path."""
    named = os.environ.get("EMUD")
    path = shutil.which(named or "emud")
    if path is None:
        cause = f"EMUD is `{named}`, which is no program" if named else "`emud` is not on the PATH"
        raise ExecutableError(f"{cause}\n  help: {_REMEDY}")
    path = os.path.abspath(path)
    _check_release(path, os.stat(path).st_mtime_ns)
    return path


@functools.cache
def _check_release(path: str, _modified: int) -> None:
    try:
        said = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ExecutableError(f"{path} cannot be run: {error}\n  help: {_REMEDY}") from None
    found = re.match(r"emud (\d+\.\d+\.\S+)", said.decode(errors="replace"))
    if found is None:
        raise ExecutableError(f"{path} is not emud\n  help: {_REMEDY}")
    if found[1].split(".")[:2] != __version__.split(".")[:2]:
        raise ExecutableError(
            f"{path} is emud {found[1]}, and this Python package is for {__version__}\n"
            f"  help: {_REMEDY}; or install the package from that release's `python` folder"
        )
