"""The ways in which a sheet can lay out results."""
