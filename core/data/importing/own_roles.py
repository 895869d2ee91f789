"""The roles that a user gives to features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast, get_args

from core.data.reading import names
from core.data.roles import derived_features
from core.data.schema import Control, Schema
from core.errors import HardsightError


def with_roles(schema: Schema, roles: Mapping[str, str], left_out: Mapping[str, str]) -> Schema:
    """The schema with what a sender can do to each feature of `roles`."""
    if not roles:
        return schema
    features = list(schema.features)
    for column, role in roles.items():
        if role not in get_args(Control):
            raise HardsightError(
                f"'{column}' cannot have the role '{role}'. "
                f"Choose from: {', '.join(get_args(Control))}.",
                options=("role",),
            )
        index = schema.position[_feature_named(column, schema, left_out)]
        features[index] = replace(features[index], control=cast(Control, role))
    return replace(schema, features=tuple(features), roles_known=True)


def idle_roles(schema: Schema, inferred: Schema) -> list[str]:
    """Warnings of roles that the user changed to no effect."""
    derived = derived_features(schema)
    found = []
    for now, before in zip(schema.features, inferred.features, strict=True):
        if now.control == before.control or not now.modelled:
            continue
        if now.name in derived:
            found.append(
                f"'{now.name}' follows from other features, so it is their roles that count."
            )
        elif now.kind == "categorical" and now.control != "fixed":
            found.append(
                f"'{now.name}' is a category, so only the shaping threat model changes it."
            )
    return found


def _feature_named(column: str, schema: Schema, left_out: Mapping[str, str]) -> str:
    if name := names.find(column, schema.names):
        return name
    if name := names.find(column, list(left_out)):
        raise HardsightError(
            f"'{name}' is left out ({left_out[name]}), so it has no role.", options=("keep",)
        )
    raise HardsightError(
        f"There is no feature '{column}'. The features are: {', '.join(schema.names)}.",
        options=("role",),
    )
