"""Which of a table's sheets, rows and columns play which role."""
