"""Analyses of a file, with no database, and the export that writes such a file."""
