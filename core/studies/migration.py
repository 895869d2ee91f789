"""Manifests of earlier formats, as today's. Only the next `train` writes the result back."""

from typing import Any


def migrated(plain: dict[str, Any]) -> dict[str, Any]:
    """Changes the parsed manifest in place. What is of the wrong shape is left for validation."""
    if plain["format"] == 1:
        _from_format_1(plain)
    return plain


def _from_format_1(plain: dict[str, Any]) -> None:
    """Its objectives held the threat's width, and its keys were made in another way."""
    recipe = plain.get("recipe")
    for name in ("hardened", "certified"):
        if isinstance(recipe, dict) and isinstance(recipe.get(name), dict):
            recipe[name].pop("width", None)
    if isinstance(plain.get("pieces"), dict):
        plain["inherited"] = list(plain["pieces"])
    plain["format"] = 2
