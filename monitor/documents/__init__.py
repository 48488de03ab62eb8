"""A report is written once as a `Document`, and rendered here as text, a PDF or a spreadsheet."""
