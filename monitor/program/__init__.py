"""The program's tables and use cases, a folder per feature."""
