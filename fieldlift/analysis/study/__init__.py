"""A study's folder, and the one report on all of its cells."""
