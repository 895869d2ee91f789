"""Build the studies that ship with Hardsight: `python -m core.studies.running.reference [NAME...]`.

Each is trained as an ordinary study, so an interrupted build resumes, and then copied without
its rows. Tuned networks are large, so of those only the first seed's weights are kept.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from core import records
from core.errors import choose
from core.studies import store
from core.studies.pieces import kinds
from core.studies.recipes import RECIPES
from core.studies.request import Request
from core.studies.running.runner import run_study
from core.studies.store import Study

_AL_ESSA_REGIMES = (*RECIPES["al-essa"].regimes, "pgd+cf")
REFERENCES = {
    f"{store.REFERENCE_PREFIX}{request.dataset}-{request.recipe}": request
    for request in (
        Request("demo"),
        Request("nsl-kdd", seeds=5),
        Request("cicids17-sample", regimes=(*RECIPES["recommended"].regimes, "shaped")),
        Request("nsl-kdd-full", "sauka"),
        Request("nsl-kdd", "al-essa", _AL_ESSA_REGIMES, seeds=5, tune=30, max_parameters=300_000),
        Request(
            "cicids17-sample", "al-essa", _AL_ESSA_REGIMES, seeds=3, tune=30, max_parameters=60_000
        ),
    )
}


def publish(study: Study, folder: Path) -> None:
    """Copy what results pages read, and no row of the dataset, real or added."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "pieces").mkdir(parents=True)
    pieces = {}
    for slot, key in sorted(study.manifest.pieces.items()):
        kind, *parts = slot.split("/")
        if kind == kinds.MODEL.name and parts[-1] != "0" and study.recipe.tune:
            light = replace(study.read(kinds.MODEL, *parts), network=None)
            pieces[slot] = light.digest
            records.save(light, store.piece_path(folder, light.digest))
        elif kind not in (kinds.ROWS.name, kinds.ADDED.name):
            pieces[slot] = key
            shutil.copyfile(store.piece_path(study.folder, key), store.piece_path(folder, key))
    store.write_manifest(folder, replace(study.manifest, pieces=pieces))


if __name__ == "__main__":
    for name in sys.argv[1:] or REFERENCES:
        print(f"Building {name}", file=sys.stderr)
        publish(run_study(choose(REFERENCES, name, "reference")), store.reference_folder() / name)
