"""Labs, people, and how they sign in."""
