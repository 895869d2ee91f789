"""The audit: the worst of many attacks, with proofs as the other bound."""
