"""Cells from a file or pasted text. Nothing here knows what they mean."""
