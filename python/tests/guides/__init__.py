"""Follows the README and each guide as a reader would, and checks the manual's links."""
