"""From a user's labelled flows to a stored dataset."""
