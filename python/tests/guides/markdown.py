"""The parts of a Markdown page that the tests look at."""

import re
from collections import Counter
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page: Path) -> list[tuple[str, str]]:
    """Each fenced block's language and text."""
    return _FENCED.findall(page.read_text("utf-8"))


def links(page: Path) -> list[str]:
    """The targets of its links and pictures, except those on other sites."""
    prose = re.sub(r"`[^`\n]*`", "", _without_blocks(page))
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in target]


def anchors(page: Path) -> set[str]:
    """Those that GitHub gives its headings. A repeated one gets a number."""
    found = set()
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#+ (.*)", _without_blocks(page), re.MULTILINE):
        text = re.sub(r"\]\([^)]*\)", "", heading)
        anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return found


def _without_blocks(page: Path) -> str:
    return _FENCED.sub("", page.read_text("utf-8"))
