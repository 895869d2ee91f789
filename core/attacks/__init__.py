"""Threat models, attacks, the judge and counterfactuals."""
