"""Labs' calls and thresholds in; results, verdicts and flags out. No database."""
