"""Patient cohorts, and the studies that are run on them."""
