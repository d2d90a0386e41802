"""Attempts in which the agent calls tools and talks to a user."""
