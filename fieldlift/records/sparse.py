"""Marks a field that is left out of the logs at its default, so that runs without it keep their bytes."""

SPARSE = {"sparse": True}
