"""Read results that another tool logged, with a row for each task or run of each arm."""
