"""The manifest that a run starts from: a new one, or the study's own, extended."""

from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np

from core.data.builtin.table import BUILT_IN
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.data.shaping.shaper import has_levers
from core.errors import HardsightError
from core.models.regimes import REGIMES
from core.records import DamagedError
from core.studies import store
from core.studies.recipes import Recipe
from core.studies.request import Request
from core.studies.store import Manifest

_LIBRARIES = (
    "hardsight",
    "numpy",
    "tensorflow",
    "tensorflow-cpu",
    "keras",
    "scikit-learn",
    "dalex",
    "hyperopt",
    "adversarial-robustness-toolbox",
)


def manifest_for(
    folder: Path, dataset: Dataset, request: Request, note: Callable[[str], None]
) -> Manifest:
    """A study keeps its own recipe and encoder, so that all of its models are trained alike."""
    old = _existing(folder, note)
    if old is None:
        manifest = _new(dataset, request)
        if manifest.recipe.sampling:
            note(manifest.recipe.sampling.about)
        return manifest
    theirs = _choices(old.recipe)
    ours = _choices(request.settings)
    same_schema = old.encoder.schema.digest == dataset.schema.digest
    differences = {
        "its data": old.rows_digest != dataset.rows_digest,
        "its schema": dataset.about.name not in BUILT_IN and not same_schema,
        "its sampling": request.all_rows and old.recipe.sampling is not None,
        **{what: theirs[what] != ours[what] for what in ours},
    }
    if changed := [what for what, differs in differences.items() if differs]:
        raise HardsightError(
            f"The study {folder.name} exists, and differs in {' and '.join(changed)}. "
            "Give this one another name, or delete that one."
        )
    built_in = request.wanted_regimes(has_levers(old.encoder.schema)) | set(old.regimes)
    own = [name for name in old.regimes if name not in REGIMES]
    return replace(
        old,
        about=dataset.about,
        # Prose may have been edited. A built-in dataset may have gained rules: the study has not.
        encoder=replace(old.encoder, schema=dataset.schema) if same_schema else old.encoder,
        regimes=(*(name for name in REGIMES if name in built_in), *own),
        seeds=max(request.seeds, old.seeds),
    )


def _new(dataset: Dataset, request: Request) -> Manifest:
    encoder = Encoder.fit(dataset.schema, dataset.train.raw, request.settings.scaling)
    wanted = request.wanted_regimes(has_levers(dataset.schema))
    return Manifest(
        format=store.FORMAT,
        about=dataset.about,
        rows_digest=dataset.rows_digest,
        class_counts=dataset.class_counts(),
        overlap=dataset.overlap(),
        encoder=encoder,
        recipe=request.settings_for(len(dataset.train)),
        regimes=tuple(name for name in REGIMES if name in wanted),
        seeds=request.seeds,
        versions=_versions(),
        medians=tuple(float(np.median(dataset.train.raw[:, index])) for index in encoder.numeric),
    )


def _existing(folder: Path, note: Callable[[str], None]) -> Manifest | None:
    if not (folder / store.MANIFEST).exists():
        if any(path.name != "pieces" for path in folder.glob("[!.]*")):
            raise HardsightError(f"{folder} exists and is not a study. Choose another name.")
        return None
    try:
        return store.read_study(folder).manifest
    except DamagedError as error:
        note(f"{error} Rebuilding it.")
        return None


def _choices(recipe: Recipe) -> dict[str, object]:
    """All that a request can choose, by what a message calls it."""
    return {
        "its recipe": recipe.name,
        "its training epsilon or attacks": recipe.attacker,
        "the real attacker that it is trained for": (
            recipe.real_attacker,
            recipe.trains_on_shaping,
        ),
        "its tuning": (recipe.tune, recipe.max_parameters),
        "its layers": recipe.training.hidden,
        "its learning rate": recipe.training.learning_rate,
        "its robust weight": recipe.hardened.robust_weight,
    }


def _versions() -> dict[str, str]:
    found = {}
    for name in _LIBRARIES:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found
