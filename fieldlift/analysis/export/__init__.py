"""Export a run's episodes as a table."""
