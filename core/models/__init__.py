"""Detectors and the ways to train them."""
