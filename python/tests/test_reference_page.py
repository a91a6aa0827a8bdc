"""docs/python.md."""

import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

import emud

PAGE = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text()
LISTINGS = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("listing", LISTINGS, ids=range(len(LISTINGS)))
def test_a_listing_runs_and_prints_what_its_comments_say(
    listing: str, require: Callable[..., None]
) -> None:
    require("curl", "ping")
    Path("test_listing.py").write_text(listing)
    if "def test_" in listing:
        command = [sys.executable, "-m", "pytest", "--basetemp=tmp", "test_listing.py"]
        assert "1 passed" in subprocess.check_output(command, text=True, timeout=300)
    else:
        said = subprocess.check_output([sys.executable, "test_listing.py"], text=True, timeout=300)
        assert said.splitlines() == re.findall(r"print\(.*\)  # (.*)", listing)


def test_the_page_has_listings_and_every_public_name() -> None:
    assert LISTINGS
    kinds = [emud.Run, emud.Node, emud.Process, emud.EventStream, emud.Subscription]
    kinds += [emud.Results, emud.SweepResults]
    names = {*emud.__all__, *(name for kind in kinds for name in vars(kind))}
    code = re.findall(r"\w+", " ".join([*LISTINGS, *re.findall(r"`([^`\n]+)`", PAGE)]))
    assert {name for name in names if not name.startswith("_")} - set(code) == set()
