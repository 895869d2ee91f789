"""Hand a detector to other tools, so that anyone can check our figures."""

import io
import json
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from core.destinations import (
    FileKind,
    check_destination,
    head_of,
    is_stream,
    open_destination,
    open_stream,
)
from core.errors import HardsightError
from core.models.network import Network
from core.models.trees import TreeEnsemble
from core.studies.live.lab import Lab, model_of
from core.studies.pieces import kinds
from core.studies.pieces.clean_scores import budget_warnings
from core.studies.store import Study

_KERAS = "model.keras"
_TREES = "trees.json"
_ENCODING = "encoding.json"


def export(lab: Lab, regime: str, folder: Path, budget: float | None = None) -> list[Path]:
    """Write the model, test.npz and encoding.json into `folder`, and return their paths.

    A pipe or a device in its place gets the three as one zip archive, and there are no paths.
    """
    _check_trained_here(lab.study, regime)
    model = lab.detector(regime)
    encoding = _encoding(lab, regime, budget)
    name, other = (_TREES, _KERAS) if isinstance(model, TreeEnsemble) else (_KERAS, _TREES)
    if not is_stream(folder):
        _check_folder(folder, other)
    contents = {
        name: _trees(model)
        if isinstance(model, TreeEnsemble)
        else _keras_model(cast(Network, model)),
        "test.npz": _test_rows(lab),
        _ENCODING: encoding,
    }
    if is_stream(folder):
        _stream_archive(contents, folder)
        return []
    (folder / other).unlink(missing_ok=True)
    for name, content in contents.items():
        with open_destination(folder / name, _KINDS[name]) as file:
            file.write(content)
    return [folder / name for name in contents]


def network_of(study: Study, regime: str, seed: int) -> Network:
    _check_trained_here(study, regime)
    network = model_of(study, regime, seed).stored()
    if not isinstance(network, Network):
        raise HardsightError(f"{regime} is not a network, so it has no Keras form.")
    return network


def _check_trained_here(study: Study, regime: str) -> None:
    if regime in study.manifest.own_models:
        raise HardsightError(
            f"{regime} is your own model, so use the file that it came from. Only what Hardsight "
            "trained can be exported."
        )


def _check_folder(folder: Path, other: str) -> None:
    """Every file before any is written, so that a refusal leaves no mixture of two exports.

    The `other` family's model will be deleted, so it must be part of an earlier export.
    """
    if folder.is_file():
        raise HardsightError(f"{folder} is a file. An export needs a folder.")
    for name, kind in _KINDS.items():
        check_destination(folder / name, kind)
    if (folder / other).exists() and not (
        (folder / other).is_file() and (folder / _ENCODING).is_file()
    ):
        raise HardsightError(
            f"{folder / other} is no part of an earlier export, and would be taken for part of "
            "this one. Choose another folder."
        )


def _stream_archive(contents: dict[str, bytes], stream: Path) -> None:
    packed = io.BytesIO()  # zipfile would seek, which a file opened for appending ignores
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    with open_stream(stream) as file:
        file.write(packed.getvalue())


def _keras_model(network: Network) -> bytes:
    with tempfile.TemporaryDirectory() as folder:  # Keras saves only to a path with its suffix
        path = Path(folder, "model.keras")
        network.to_keras().save(path)
        return path.read_bytes()


def _trees(model: TreeEnsemble) -> bytes:
    nodes = model.ensemble.nodes
    trees = []
    for root, size, output in zip(nodes.roots, model.ensemble.sizes, nodes.outputs, strict=True):
        own = slice(root, root + size)
        column = nodes.column[own]
        trees.append(
            {
                "output": int(output),
                "column": column.tolist(),
                "number": nodes.number[own].tolist(),
                "left": np.where(column < 0, -1, nodes.child[own] - root).tolist(),
            }
        )
    plain = {
        "link": model.link,
        "trees": trees,
        "mix": model.mix.tolist(),
        "base": model.offsets.tolist(),
    }
    return json.dumps(plain, separators=(",", ":")).encode()


def _test_rows(lab: Lab) -> bytes:
    encoder = lab.study.encoder
    mask = np.arange(len(encoder.columns)) < len(encoder.numeric)
    packed = io.BytesIO()
    np.savez_compressed(packed, x=lab.test.x, y=lab.test.y, numeric=mask)
    return packed.getvalue()


def _encoding(lab: Lab, regime: str, budget: float | None) -> bytes:
    encoder = lab.study.encoder
    numeric = encoder.columns[: len(encoder.numeric)]
    transform = "sign(v) * log(1 + |v|)" if encoder.scaling == "log" else "v"
    encoding = {
        "study": lab.study.name,
        "regime": regime,
        "model_seed": lab.seed,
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
    if budget is not None:
        clean = lab.study.read(kinds.CLEAN, regime, lab.seed)
        encoding["budget"] = budget
        encoding["threshold"] = clean.threshold(budget)
        encoding["warnings"] = [
            *budget_warnings(budget, clean.benign_validation_rows),
            *clean.warnings(budget),
        ]
    return json.dumps(encoding, indent=1).encode()


def _has_member(member: str, path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return member in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _is_encoding(path: Path) -> bool:
    head = head_of(path)
    return all(f'"{key}":' in head for key in ("study", "regime", "classes"))


def _is_trees(path: Path) -> bool:
    head = head_of(path)
    return head.startswith('{"link":') and '"trees":[{"output":' in head


_KINDS = {
    _TREES: FileKind("a file of exported trees", _is_trees),
    _KERAS: FileKind("a Keras model", partial(_has_member, "model.weights.h5")),
    "test.npz": FileKind("a file of exported test rows", partial(_has_member, "numeric.npy")),
    _ENCODING: FileKind("an exported encoding", _is_encoding),
}
