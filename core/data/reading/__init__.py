"""Users' files as streams of tables, and their cells as numbers or categories."""
