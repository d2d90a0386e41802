"""Statistics on a log from another tool."""
