"""Hand a detector to other tools, so that anyone can check our figures."""

import io
import json
import tempfile
import zipfile
from functools import partial
from pathlib import Path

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
from core.studies.live.lab import Lab, model_of
from core.studies.store import Study


def export(lab: Lab, regime: str, folder: Path) -> list[Path]:
    """Write model.keras, test.npz and encoding.json into `folder`, and return their paths.

    A pipe or a device in its place gets the three as one zip archive, and there are no paths.
    """
    network = network_of(lab.study, regime, lab.seed)
    if not is_stream(folder):
        _check_folder(folder)
    contents = {
        "model.keras": _keras_model(network),
        "test.npz": _test_rows(lab),
        "encoding.json": _encoding(lab, regime),
    }
    if is_stream(folder):
        _stream_archive(contents, folder)
        return []
    for name, content in contents.items():
        with open_destination(folder / name, _KINDS[name]) as file:
            file.write(content)
    return [folder / name for name in contents]


def network_of(study: Study, regime: str, seed: int) -> Network:
    network = model_of(study, regime, seed).stored()
    if not isinstance(network, Network):
        raise HardsightError(f"{regime} is not a network, so it has no Keras form.")
    return network


def _check_folder(folder: Path) -> None:
    """All three before any is written, so that a refusal leaves no mixture of two exports."""
    if folder.is_file():
        raise HardsightError(f"{folder} is a file. An export needs a folder.")
    for name, kind in _KINDS.items():
        check_destination(folder / name, kind)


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


def _test_rows(lab: Lab) -> bytes:
    encoder = lab.study.encoder
    mask = np.arange(len(encoder.columns)) < len(encoder.numeric)
    packed = io.BytesIO()
    np.savez_compressed(packed, x=lab.test.x, y=lab.test.y, numeric=mask)
    return packed.getvalue()


def _encoding(lab: Lab, regime: str) -> bytes:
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


_KINDS = {
    "model.keras": FileKind("a Keras model", partial(_has_member, "model.weights.h5")),
    "test.npz": FileKind("a file of exported test rows", partial(_has_member, "numeric.npy")),
    "encoding.json": FileKind("an exported encoding", _is_encoding),
}
