"""A user's own model: read, shown the file's values, and converted where it can be proven."""
