"""The piece that finds a training radius at which a collapsed regime does detect."""

from dataclasses import dataclass, replace

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.metrics import Scores, confusion
from core.models.model import Model
from core.models.sampling import Sampling
from core.models.settings import Training
from core.records import Record
from core.studies.grids import TRIED_RADII
from core.studies.pieces.models import Robust, train_model

LEAST_INFORMEDNESS = 0.05
_WORKS_FROM = 0.5  # of the baseline's informedness


@dataclass(frozen=True)
class WorkingRadius(Record):
    epsilon: float | None  # None if no radius that was tried works


def find_working_radius(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    training: Training,
    baseline: Model,
    robust: Robust,
    sampling: Sampling | None = None,
) -> WorkingRadius:
    """Train at ever smaller radii, with the baseline's seed, until validation rows are told apart.

    `robust` is what collapsed.
    """
    rows = encoder.rows(validation)
    schema = encoder.schema

    def informedness(model: Model) -> float:
        predicted = model.detector(encoder, train).scores(rows).argmax(1)
        counts = confusion(rows.y, predicted, len(schema.classes))
        return float(Scores(counts, schema.benign_index).informedness)

    wanted = max(LEAST_INFORMEDNESS, _WORKS_FROM * informedness(baseline))
    for epsilon in TRIED_RADII:
        if epsilon >= robust.epsilon:
            continue
        model = train_model(
            encoder,
            train,
            validation,
            training,
            baseline.seed,
            robust=replace(robust, epsilon=epsilon),
            sampling=sampling,
        )
        if informedness(model) >= wanted:
            return WorkingRadius(epsilon)
    return WorkingRadius(None)
