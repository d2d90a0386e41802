"""The figures of a run's report, with a file for each. They have no title drawn in: a caption has it."""
