"""Prognosis from recurrences and death, and what a lab's errors do to it."""
