"""Import the rounds that were run before Stainwatch."""
