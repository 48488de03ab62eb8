"""Prognosis, prediction and patient impact, in words, tables and charts."""
