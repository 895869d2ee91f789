"""Provers: what no change within a box can do to a verdict."""
