"""Support triage: route each customer query to an intent."""
