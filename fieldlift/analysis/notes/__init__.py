"""Which tasks a memory fixed and broke, and which of its notes were shown on them."""
