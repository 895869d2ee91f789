"""Everything that computes. Nothing here draws."""
