"""A model as trees or a network over raw values, which can be attacked exactly and proven."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.detector import ABSENT
from core.models.network import Network
from core.models.own.counted_votes import CountedVotes
from core.models.own.curves import raw_columns
from core.models.own.folding import fold
from core.models.own.inputs import ModelInputs
from core.models.own.outputs import Outputs
from core.models.own.parts import Dense, NotConvertibleError, Parts
from core.models.own.probing import Preprocessing
from core.models.own.raw_network import RawNetwork, over_encoded
from core.models.own.stored import OwnModel
from core.models.raw_columns import RawColumns
from core.models.trees import TreeEnsemble
from core.records import Array

_TIED_VOTES = 2e-7  # goes to the model's earlier class; more than `TreeEnsemble` gives the study's
_TIED_THRESHOLD = 1e-5  # votes that equal a threshold do not exceed it


def converted_forms(
    parts: Parts,
    inputs: ModelInputs,
    outputs: Outputs,
    dataset: Dataset,
    encoder: Encoder,
    threshold: float | None,
) -> Iterator[OwnModel]:
    """Forms that may give the model's verdicts, the one with the tightest proofs first."""
    if len(set(outputs.columns)) < len(outputs.columns):
        raise NotConvertibleError("several of its classes are one class of the dataset")
    preprocessing = Preprocessing(parts.matrix, inputs, dataset)
    model = OwnModel(outputs.benign, threshold)
    if isinstance(parts.head, Dense):
        yield replace(model, network=_network(parts.head, preprocessing, outputs, encoder))
        return
    forest = parts.head
    ensemble, reads = fold(forest, preprocessing)
    mix, base = _by_class(forest.mix, forest.base, outputs)
    trees = TreeEnsemble(
        ensemble, mix.T.copy(), base, outputs.benign, reads=reads, alerts_only=outputs.alerts_only
    )
    if not forest.voters:
        yield replace(model, trees=trees)
        return
    trees = replace(trees, link="votes")
    ties = np.zeros(outputs.count)
    ties[list(outputs.columns)] = _TIED_VOTES * np.arange(len(outputs.columns))[::-1]
    ties[outputs.benign] += 0 if threshold is None else _TIED_THRESHOLD
    yield replace(model, trees=replace(trees, mix=trees.mix / forest.voters, base=base + ties))
    counted = CountedVotes(**vars(trees), voters=forest.voters, order=outputs.columns)
    yield replace(model, counted_votes=counted)


def _network(
    dense: Dense, preprocessing: Preprocessing, outputs: Outputs, encoder: Encoder
) -> RawNetwork:
    *hidden, (weights, bias) = dense.layers
    if len(bias) == 1:
        weights = weights * [0, 1]
        bias = bias * [0, 1]
    (weights, bias), *rest = [*hidden, _by_class(weights, bias, outputs)]
    columns = raw_columns(preprocessing)
    places = sorted(columns)
    constant = np.delete(np.arange(len(weights)), places)
    first = weights[places], bias + preprocessing.usual[constant] @ weights[constant]
    network = Network(
        tuple((w.astype(np.float32, order="C"), b.astype(np.float32)) for w, b in (first, *rest))
    )
    reads = RawColumns(tuple(columns[place] for place in places))
    stand_in = over_encoded(reads, network, encoder, preprocessing.row)
    return RawNetwork(reads, network, stand_in, outputs.benign, outputs.alerts_only)


def _by_class(weights: Array, bias: Array, outputs: Outputs) -> tuple[Array, Array]:
    """A last layer with the study's classes in place of the model's."""
    placed = np.zeros((len(weights), outputs.count))
    placed[:, list(outputs.columns)] = weights
    base = np.full(outputs.count, ABSENT)
    base[list(outputs.columns)] = bias
    return placed, base
