"""Takes a page's steps in their order, in a folder of its own.

A step is one line of an `sh` block, or any other fenced block. A test has to say what becomes of
each: it is saved, run, compared with its source, or left out for a reason. So a page cannot gain
a step that no test knows of.
"""

import contextlib
import csv
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import emud

from .markdown import CHECKOUT, blocks

#: Seconds. It only ends a hang.
_TIMEOUT = 180


class Reader:
    def __init__(self, page: Path, folder: Path) -> None:
        self.folder = folder
        self.steps = deque(_steps(page))
        program = shutil.which(os.environ.get("EMUD", "emud"))
        assert program, "set EMUD to the path of the emud program"
        self._emud = os.path.abspath(program)
        # `python3` and `pytest` are those of the environment that runs these tests.
        path = [os.path.dirname(self._emud), os.path.dirname(sys.executable), os.environ["PATH"]]
        self._environment = {**os.environ, "EMUD": self._emud, "PATH": os.pathsep.join(path)}

    def save(self, name: str) -> Path:
        """The next step is a block whose first line names this file."""
        file = self.folder / name
        file.write_text(self._take(f"# {name}\n"), "utf-8")
        return file

    def run(self, beginning: str, *, adding: str = "") -> str:
        """The next step is a command that succeeds. Flags may be added, to shorten a run."""
        return self.shell(f"{self._take(beginning)} {adding}")

    def run_python(self, beginning: str) -> str:
        """The next step is a block of Python."""
        return self.shell(shlex.join([sys.executable, "-c", self._take(beginning)]))

    def compare_with(self, name: str) -> None:
        """The next step is an excerpt of this file."""
        assert self._take("") in (self.folder / name).read_text("utf-8")

    def leave_out(self, beginning: str, *, because: str) -> str:
        """The next step cannot be taken in a test. Returns it, for whatever can be checked."""
        step = self._take(beginning)
        print(f"left out, because {because}: {step}")
        return step

    def shell(self, line: str) -> str:
        """Runs a command that has to succeed, and returns its standard output."""
        print(f"$ {line}")
        with subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", line],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(timeout=_TIMEOUT)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        print(output)
        assert process.returncode == 0, f"`{line}` exited with {process.returncode}"
        return output

    def results(self, scenario: str) -> emud.Results:
        """Those of a scenario's latest run."""
        return emud.Results(self.folder / "results" / scenario / "latest")

    def table(self, path: str) -> list[dict[str, str]]:
        with (self.folder / path).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def end_runs(self) -> None:
        """Brings down the runs that were started in this folder, and no other test's."""
        listed = subprocess.run([self._emud, "ps", "--json"], capture_output=True, timeout=_TIMEOUT)
        for run in json.loads(listed.stdout or "[]"):
            if Path(run["directory"]) == self.folder:
                subprocess.run([self._emud, "down", "--run", run["name"]], timeout=_TIMEOUT)

    def _take(self, beginning: str) -> str:
        assert self.steps, f"the page has no more steps, so none begins with {beginning!r}"
        step = self.steps.popleft()
        assert step.startswith(beginning), f"the page's next step is {step!r}, not {beginning!r}"
        return step


@contextlib.contextmanager
def follow(page: str, folder: Path) -> Iterator[Reader]:
    """`page` is a path in the checkout. By the end of the block, all its steps must be taken."""
    reader = Reader(CHECKOUT / page, folder.resolve())
    try:
        yield reader
    finally:
        reader.end_runs()
    assert not reader.steps, f"the test does not take these steps: {list(reader.steps)}"


def _steps(page: Path) -> Iterator[str]:
    for language, text in blocks(page):
        if language == "sh":
            yield from (re.sub(r"\s+# .*", "", line) for line in text.splitlines() if line)
        else:
            yield text
