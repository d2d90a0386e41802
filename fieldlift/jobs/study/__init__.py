"""Run a study: check every cell, run them with as few model loads as possible, and report."""
