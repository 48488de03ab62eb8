"""Pages and parts of pages that several audiences use."""
