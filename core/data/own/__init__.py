"""From a user's labelled files to a dataset."""
