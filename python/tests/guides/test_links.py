"""The manual's links lead somewhere, and the README leads to every page."""

from pathlib import Path

import pytest

from .markdown import CHECKOUT, anchors, links

MANUAL = sorted(CHECKOUT.glob("docs/**/*.md"))
PAGES = [CHECKOUT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")] + MANUAL


def broken_links(page: Path) -> list[str]:
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_relative_link_and_anchor_resolves(page: Path) -> None:
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text(
        "# `access: shared`\n## Keys\n## Keys\n```sh\n# comment\n[in](code.md)\n```\n"
        "[a](#access-shared) [b](page.md#keys-1) `[in](code.md)` [c](https://example.org)\n"
        "[`d`](gone.md) [e](#keys-2) [f](#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "#keys-2", "#comment"]


def test_every_page_has_a_row_in_the_readmes_manual() -> None:
    manual = (CHECKOUT / "README.md").read_text("utf-8").split("\n## Manual\n")[1]
    first_cells = "".join(row.split("|")[1] for row in manual.splitlines() if row.startswith("|"))
    paths = [page.relative_to(CHECKOUT) for page in MANUAL]
    assert [path for path in paths if f"]({path})" not in first_cells] == []
