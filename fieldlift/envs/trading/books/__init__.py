"""Turn a table into a book of closed trades."""
