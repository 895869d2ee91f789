"""Threat models, attacks, the judge, bounds and counterfactuals."""
