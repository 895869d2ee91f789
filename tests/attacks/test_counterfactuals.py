import numpy as np
import pytest
from scipy.optimize import linprog

from core.attacks.counterfactuals import find_counterfactuals
from core.data.rules.validity import Validity
from core.studies.live.lab import open_lab
from core.studies.store import open_study
from tests.made_up import cube, exact_margins, random_network


def test_distances_are_near_the_linear_programs_optimum():
    model = random_network([10, 2], 3)
    encoder, rows = cube(model, 60)
    found, [(weights, _)] = find_counterfactuals(model, encoder, rows, 8), model.layers
    best = []
    for x, y, lead in zip(
        rows.x[:, :8], rows.y, exact_margins(model, rows, 0, 8).min(1), strict=True
    ):
        slope = (weights[:, y] - weights[:, 1 - y])[:8]
        best.append(
            linprog(
                np.ones(16),
                [[*slope, *-slope]],
                [-lead],
                bounds=[(0, room) for room in (*(1 - x), *x)],
            ).fun
        )
    assert found.found.all()
    assert (found.distance >= np.array(best) - 1e-4).all()
    assert np.median(found.distance / best) < 1.05


@pytest.mark.parametrize("name", ["demo", "nsl-kdd", "cicids17-sample"])
def test_counterfactuals_are_valid_sparse_and_flip_in_raw_units(real, name):
    real(name)
    lab = open_lab(open_study(f"reference-{name}-recommended"))
    encoder, model = lab.study.encoder, lab.detector("baseline")
    rows = encoder.rows(lab.dataset.train[::4])
    found, validity = (
        find_counterfactuals(model, encoder, rows, 3),
        Validity(encoder.schema, rows.raw),
    )
    flips = model.scores(encoder.inputs(found.raw)).argmax(1) != model.scores(rows).argmax(1)
    assert (flips == found.found).all()
    assert validity.valid(found.raw).all()
    # CICFlowMeter's many derived features all count towards the limit.
    assert found.found.mean() >= (0.7 if name == "cicids17-sample" else 0.95)
    assert np.median((found.raw != rows.raw)[found.found][:, ~validity.derived].sum(1)) <= 3
    assert (found.x == rows.x)[:, len(encoder.numeric) :].all()


def test_rows_past_the_limit_are_dropped(demo):
    found = find_counterfactuals(demo.detector("baseline"), demo.study.encoder, demo.test, 0.3)
    assert 0 < found.found.mean() < 0.9
    assert np.abs(found.x - demo.test.x).sum(1).max() <= 0.3 + 1e-6
