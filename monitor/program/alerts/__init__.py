"""Raise alerts from analyses, and work on them."""
