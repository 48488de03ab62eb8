"""Choosing a marker panel, and measuring it without leaks."""
