"""External validation of predicted survival at a horizon."""
