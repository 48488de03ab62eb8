"""Reading a cohort of patients. Each column is checked against its meaning before any figure is made."""
