"""The table of the kinds of piece that a study stores."""

from dataclasses import dataclass
from typing import Generic

from core.data.dataset import Dataset, Flows
from core.explain.importance import Importance
from core.explain.projection import Projection
from core.explain.shapley import Shapley
from core.models.model import Model
from core.models.tuning import Trial
from core.records import R
from core.studies.pieces.additions import AddedSummary
from core.studies.pieces.audit_curve import AuditCurve
from core.studies.pieces.clean_scores import CleanScores
from core.studies.pieces.clouds import Cloud
from core.studies.pieces.examples import AddedRows
from core.studies.pieces.real_attacker import RealAttacker
from core.studies.pieces.recipe_attacks import RecipeAttacks
from core.studies.pieces.shaping_grid import ShapingGrid
from core.studies.pieces.threat_attacks import ThreatAttacks
from core.studies.pieces.working_radius import WorkingRadius


@dataclass(frozen=True)
class Kind(Generic[R]):
    name: str  # stored in manifests, so never changed
    record: type[R]
    # Part of each key. Raise it when the piece changes for the same arguments: pieces of this kind
    # are then computed again, and others only if they are made from one that came out differently.
    revision: int = 1

    def slot(self, *parts: object) -> str:
        """A piece's place in a study, such as model/pgd/0."""
        return "/".join(map(str, (self.name, *parts)))


# One a study.
ROWS = Kind("rows", Dataset)
PROJECTION = Kind("projection", Projection)
# By number.
TRIAL = Kind("trial", Trial)
# By kind of added row, and seed.
ADDED = Kind("added", AddedRows)
ADDED_SUMMARY = Kind("spread", AddedSummary)
# By attack.
CLOUD = Kind("cloud", Cloud)
# By regime.
OWN_ROWS = Kind("own-rows", Flows)
WORKING_RADIUS = Kind("working-radius", WorkingRadius)
# By regime and seed.
MODEL = Kind("model", Model)
CLEAN = Kind("clean", CleanScores)
CURVE = Kind("curve", AuditCurve, revision=2)
TRANSFER = Kind("exchange", RecipeAttacks)
THREAT_ATTACKS = Kind("realism", ThreatAttacks)
SHAPING_GRID = Kind("shaping", ShapingGrid, revision=2)
REAL_ATTACKER = Kind("real-attacker", RealAttacker)
IMPORTANCE = Kind("importance", Importance)
ATTACKED_IMPORTANCE = Kind("attacked-importance", Importance)
SHAP = Kind("shap", Shapley, revision=2)
