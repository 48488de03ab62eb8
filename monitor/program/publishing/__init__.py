"""Publish a round, amend it, hear appeals, and verify what was issued."""
