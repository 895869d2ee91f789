"""The built-in datasets, and their files."""
