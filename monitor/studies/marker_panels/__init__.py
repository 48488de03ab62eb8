"""Marker panels: honest validation, the audit of a claimed accuracy, and platform agreement."""
