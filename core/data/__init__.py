"""Schemas and rules, datasets, and encoding."""
