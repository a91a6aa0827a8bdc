"""Python's values as emud reads them."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

#: Seconds, or text with a unit, such as `"500ms"`.
Duration = float | str | timedelta
#: `(x, y)` or `(x, y, z)` in metres, or a mapping with `latitude` and `longitude`.
Position = Sequence[float] | Mapping[str, float]


def dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def with_unit(value: Duration | None, unit: str) -> str | timedelta | None:
    """A bare number gets the unit. Anything else is left for emud to read."""
    if value is None or isinstance(value, str | timedelta):
        return value
    return f"{value:.9f}{unit}"


def given(**settings: object) -> dict[str, Any]:
    """The settings that are not None."""
    return {key: value for key, value in settings.items() if value is not None}


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return with_unit(value.total_seconds(), "s")
    if isinstance(value, Mapping):
        return dict(value)
    # NumPy's arrays and numbers.
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"emud cannot be given a {type(value).__name__}: {value!r}")
