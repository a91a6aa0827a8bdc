"""Reads emud's CSV files, with pandas if that is installed."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

#: A `pandas.DataFrame`, or without pandas a list with a dict for each row.
Table: TypeAlias = Any


def read(path: Path, text: Collection[str]) -> Table:
    """The `text` columns stay text, even where a node is called `007` or `NA`."""
    try:
        import pandas
    except ImportError:
        return _read_rows(path, text)
    return pandas.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
    )


def _read_rows(path: Path, text: Collection[str]) -> list[dict[str, Any]]:
    with path.open(newline="", encoding="utf-8") as file:
        rows: list[dict[str, Any]] = list(csv.DictReader(file))
    for column in rows[0] if rows else ():
        cells = [row[column] for row in rows]
        values = [cell or None for cell in cells] if column in text else _typed(cells)
        for row, value in zip(rows, values, strict=True):
            row[column] = value
    return rows


def _typed(cells: list[str]) -> list[object]:
    """A column's cells as the first type that fits them all."""
    for convert in (int, float, {"true": True, "false": False}.__getitem__):
        try:
            return [convert(cell) if cell else None for cell in cells]
        except (ValueError, KeyError):
            continue
    return [cell or None for cell in cells]
