"""Python's values as emud reads them."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

#: Seconds, or text with a unit, such as `"500ms"`.
Duration = float | str | timedelta
#: `(x, y)` or `(x, y, z)` in metres, or a mapping with `latitude` and `longitude`.
Position = Sequence[float] | Mapping[str, float]

_KEY = re.compile(r'("(?:[^"\\]|\\.)*"): ')


def dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def dumps_indented(value: object) -> str:
    """With a line for each key and item, so that `key_at` can name the place of a fault."""
    return json.dumps(value, ensure_ascii=False, default=_plain, indent=1)


def key_at(indented: str, line_number: int) -> str:
    """The keys that lead to a line of `dumps_indented`, such as `scenario.events.0.at`."""
    keys: list[str | int] = []
    for line in indented.split("\n")[1:line_number]:
        text = line.lstrip(" ")
        depth = len(line) - len(text)
        if text.startswith(("}", "]")):
            del keys[depth:]
            continue
        before = keys[depth - 1] if len(keys) >= depth else -1
        del keys[depth - 1 :]
        if key := _KEY.match(text):
            keys.append(json.loads(key[1]))
        else:
            keys.append(int(before) + 1)
    return ".".join(map(str, ["scenario", *keys]))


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
