"""The two papers' tables and claims, checked against studies."""
