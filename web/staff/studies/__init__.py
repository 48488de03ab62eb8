"""Staff's pages for studies of patients."""
