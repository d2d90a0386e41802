"""Keep secrets out of everything that a command writes, and local paths out of the pages that are shared."""
