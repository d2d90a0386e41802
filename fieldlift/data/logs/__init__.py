"""Read the results that `stats` analyses: logs of tasks or runs, and tables of each seed's rates."""
