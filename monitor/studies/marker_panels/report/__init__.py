"""Reports on marker panels, audits of a claimed accuracy, and platforms."""
