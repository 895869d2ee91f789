"""Hand a detector to other tools, so that anyone can check our figures."""

import json
from pathlib import Path

import numpy as np

from core.errors import HardsightError
from core.files import atomic
from core.studies.lab import Lab, first_model


def export(lab: Lab, regime: str, folder: Path) -> list[Path]:
    """Write model.keras, test.npz and encoding.json into `folder`."""
    network, encoder = first_model(lab.study, regime).network, lab.study.encoder
    if network is None:
        raise HardsightError(f"{regime} is not a network, so it has no Keras form to export.")
    numeric = encoder.columns[: len(encoder.numeric)]
    transform = "sign(v) * log(1 + |v|)" if encoder.scaling == "log" else "v"
    encoding = {
        "study": lab.study.name,
        "regime": regime,
        "simulated": lab.dataset.about.simulated,
        "classes": encoder.schema.classes,
        "benign": encoder.schema.benign,
        "columns": encoder.columns,
        "scaling": encoder.scaling,
        "formula": f"clip(({transform} - offset) / span, 0, 1)",
        "numeric": {
            name: {"offset": offset, "span": span}
            for name, offset, span in zip(numeric, encoder.offsets, encoder.spans, strict=True)
        },
        "categories": encoder.categories,
    }
    model, rows, described = (
        folder / name for name in ("model.keras", "test.npz", "encoding.json")
    )
    with atomic(rows) as partial, partial.open("wb") as file:
        mask = np.arange(len(encoder.columns)) < len(numeric)
        np.savez_compressed(file, x=lab.test.x, y=lab.test.y, numeric=mask)
    with atomic(described) as partial:
        partial.write_text(json.dumps(encoding, indent=1), encoding="utf-8")
    with atomic(model, keep_suffix=True) as partial:
        network.to_keras().save(partial)
    return [model, rows, described]
