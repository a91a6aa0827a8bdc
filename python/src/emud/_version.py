"""The release. The `emud` program must have the same first two numbers."""

__version__ = "0.2.0"
