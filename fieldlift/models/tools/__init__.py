"""Tool calls as text: how a prompt shows tools, calls and results, and how calls are read from a reply."""
