"""Studies whose every result is written by hand, so that the right answers are known."""

from dataclasses import dataclass, field, replace

import numpy as np

from core import records
from core.audit.ledger import Band
from core.data.dataset import About
from core.data.encoding import Encoder
from core.data.schema import Feature, Schema
from core.explain.importance import Importance
from core.explain.shapley import Shapley
from core.files import artifacts_folder
from core.models.model import Model
from core.models.regimes import BLACK_BOX, FAMILIES, regime_of
from core.models.training import History
from core.studies import store
from core.studies.grids import BUDGETS, EPSILONS, FALSE_POSITIVE_GRID, RECIPE_ATTACKS
from core.studies.pieces import kinds
from core.studies.pieces.additions import AddedSummary
from core.studies.pieces.audit_curve import AuditCurve
from core.studies.pieces.clean_scores import CleanScores
from core.studies.pieces.evaluation import Evaluation
from core.studies.pieces.recipe_attacks import Perturbation, RecipeAttacks
from core.studies.pieces.threat_attacks import ThreatAttacks
from core.studies.recipes import RECIPES

FEATURES = ("a", "b", "c", "d")
SCHEMA = Schema(tuple(map(Feature, FEATURES)), ("Benign", "Attack"), "Benign")
BENIGN_ROWS, ATTACK_ROWS = 800, 200


def counts(false_alarms, missed):
    """Confusion counts of the 800 benign test flows and the 200 attacks."""
    return np.array([[BENIGN_ROWS - false_alarms, false_alarms], [missed, ATTACK_ROWS - missed]])


@dataclass
class Seed:
    """One model's results. Pairs are (false alarms, missed attacks)."""

    clean: tuple
    worst: tuple  # from the radius `falls_at` on; below it, as when clean
    proven: float = 0.0  # the same
    falls_at: float = 0.1
    importance: tuple = (4.0, 3.0, 2.0, 1.0)
    by_threat: dict = field(default_factory=dict)  # under PGD; by default `worst`
    displacement: float = 0.5


def made_up_study(regimes, planned_seeds=None, population=(), extra=None, own=None):
    """`regimes` maps each name to its seeds' results, and `extra` further slots to pieces.
    `own` maps the names of the user's own models to their cards."""
    own = own or {}
    pieces = dict(extra or {})
    for regime, seeds in regimes.items():
        family = FAMILIES[own[regime].family] if regime in own else regime_of(regime).family
        for number, seed in enumerate(seeds):
            for kind, piece in _pieces(seed, number, family).items():
                pieces[f"{kind}/{regime}/{number}"] = piece
            for kind in regime_of(regime).adds:
                pieces[kinds.ADDED_SUMMARY.slot(kind, number)] = _spread(seed)
    folder = artifacts_folder() / "made-up"
    for piece in pieces.values():
        records.save(piece, store.piece_path(folder, piece.digest))
    manifest = store.Manifest(
        format=store.FORMAT,
        about=About("made-up", "Made up", reference_counts=population),
        rows_digest="0" * 32,
        class_counts=dict.fromkeys(("train", "validation", "test"), (BENIGN_ROWS, ATTACK_ROWS)),
        overlap=0,
        encoder=Encoder.fit(SCHEMA, np.repeat([[0.0], [100.0]], 4, 1), "min-max"),
        recipe=RECIPES["recommended"].recipe,
        regimes=tuple(regimes),
        seeds=planned_seeds or max(map(len, regimes.values())),
        versions={},
        own_models=own,
        medians=(5.0, 50.0, 50.0, 95.0),
        finished={regime: len(seeds) for regime, seeds in regimes.items() if seeds},
        pieces={slot: piece.digest for slot, piece in pieces.items()},
    )
    store.write_manifest(folder, manifest)
    return store.read_study(folder)


def _pieces(seed, number, family):
    clean, worst = counts(*seed.clean), counts(*seed.worst)
    fallen = np.array(EPSILONS) >= seed.falls_at
    curve = np.where(fallen[:, None, None], worst, clean)
    band = Band(EPSILONS, curve)
    if family != BLACK_BOX:
        proven = np.where(fallen, seed.proven, np.trace(clean) / clean.sum())
        band = replace(band, proven_accuracy=proven, proven_evasion=1 - proven, proof_rows=1000)
    attacked = dict.fromkeys(RECIPE_ATTACKS, _result(worst))
    moved = dict.fromkeys(RECIPE_ATTACKS, Perturbation(np.array([1.0, 0.5, 0.25, 0.0]), 0.1, 0.2))
    importance = Importance(np.array([seed.importance]), np.array([seed.importance] * 2))
    threats = ("unconstrained", "numeric", "realistic")
    at_budgets = np.ones(len(BUDGETS))
    found = {
        "model": Model(number, history=History((0.9, 0.5), (0.8, 0.6), 2), class_counts=(800, 200)),
        "clean": CleanScores(_result(clean), np.ones(81), 800, 0.9 * at_budgets, 0.01 * at_budgets),
        "curve": AuditCurve(band, {"fgsm": curve, "pgd": curve}, None, ()),
        "exchange": RecipeAttacks(
            _result(clean), dict.fromkeys(RECIPE_ATTACKS, _result(clean)), attacked, moved
        ),
        "importance": importance,
        "shap": Shapley(
            np.array([0, 1, 1]),
            np.array([[0.0, 0, 0, 0], [0.4, -0.2, 0.1, 0], [0.2, -0.2, 0.1, 0]]),
            np.zeros((3, 4), np.uint8),
            np.array([0.8, 0.2]),
        ),
    }
    if family.has_gradients:
        found["attacked-importance"] = importance
        found["realism"] = ThreatAttacks(
            {name: counts(*seed.by_threat.get(name, seed.worst)) for name in threats},
            dict.fromkeys(threats, 0.5),
            {name: {"Out of range": 0.5} for name in threats},
        )
    return found


def _result(confusion):
    return Evaluation(confusion, np.tile(FALSE_POSITIVE_GRID, (3, 1)), np.array([0.9, 0.8, 0.85]))


def _spread(seed):
    points, first = np.zeros((1, 2)), np.zeros(1, int)
    made = np.array([400, 50])
    return AddedSummary(made, seed.displacement, 1.0, 2.0, 3.0, points, points, first, first)
