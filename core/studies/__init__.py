"""Recipes, the runner, the store and jobs."""
