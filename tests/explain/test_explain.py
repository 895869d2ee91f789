from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance as sklearn_importance

from core.data.splits import stratified_sample
from core.ensemble import Ensemble, Tree
from core.explain.importance import permutation_importance
from core.explain.local import break_down, local_shap
from core.explain.projection import fit_projection
from core.explain.ranks import agreement, ranks
from core.explain.shapley import shap_values
from core.models.trees import TreeEnsemble
from core.studies.live.flow import flow_at, matching_flows
from core.studies.live.plane import evading_flows, plane_through
from tests.made_up import cube, random_network


def test_importance_equals_scikit_learns_on_raw_features():
    model = random_network([6, 12, 3], 1)
    model.layers[0][0][2] = 0  # f2 plays no part
    encoder, rows = cube(model, 1500)

    class OnRaw(ClassifierMixin, BaseEstimator):
        classes_ = np.arange(3)
        fit = staticmethod(lambda *_: None)

        def predict_proba(self, raw):
            return model.probabilities(encoder.inputs(raw))

    def loss(estimator, raw, y):
        return np.log(estimator.predict_proba(raw)[np.arange(len(y)), y]).mean()

    ours = permutation_importance(model, encoder, rows, rows.y)
    theirs = sklearn_importance(
        OnRaw(), rows.raw, rows.y, scoring=loss, n_repeats=10, random_state=0
    )
    np.testing.assert_allclose(ours.overall, theirs.importances_mean, rtol=0.15, atol=0.003)
    assert ours.overall[2] == 0 < ours.overall.max()
    np.testing.assert_allclose(
        np.bincount(rows.y, minlength=3) / 1500 @ ours.by_class, ours.overall, atol=1e-9
    )


def test_shap_is_near_the_exact_shapley_values_and_both_explainers_add_up():
    model = random_network([5, 12, 3], 2)
    encoder, rows = cube(model, 21)
    background, flow = rows.raw[:20], rows.raw[20]

    def worth(fixed):
        return model.probabilities(
            encoder.inputs(np.where(np.isin(range(4), fixed), flow, background))
        )[:, 1].mean()

    exact = np.mean(
        [
            [worth(o[: o.index(f) + 1]) - worth(o[: o.index(f)]) for f in range(4)]
            for o in permutations(range(4))
        ],
        0,
    )
    shap, dalex = (
        explain(model, encoder, background, flow, 1) for explain in (local_shap, break_down)
    )
    np.testing.assert_allclose(shap.values, exact, atol=0.005)
    for found in (shap, dalex):
        assert (found.base, found.base + found.values.sum()) == pytest.approx(
            (worth(()), worth(range(4))), abs=1e-5
        )


def shaps_exact_values(score, encoder, background, raw):
    """From the shap package, over every subset of the features: (rows, features, classes)."""
    import shap

    masker = shap.maskers.Independent(background, len(background))
    explainer = shap.ExactExplainer(lambda mixed: score(encoder.inputs(mixed)), masker)
    return explainer(raw, silent=True).values


def test_a_network_and_a_black_box_get_the_same_values_and_they_are_near_shaps(demo):
    encoder, model = demo.study.encoder, demo.detector("baseline")
    box = SimpleNamespace(probabilities=model.probabilities, cost=model.cost)
    rows = demo.test[stratified_sample(demo.test.y, 5, at_least=1)]
    given = encoder, demo.background[::8], rows.raw, rows.y
    values, base = shap_values(model, *given, orders=64)
    np.testing.assert_allclose(shap_values(box, *given, orders=64)[0], values, atol=1e-5)
    own = model.probabilities(rows)[np.arange(len(rows)), rows.y]
    np.testing.assert_allclose(base[rows.y] + values.sum(1), own, atol=1e-5)
    exact = shaps_exact_values(model.probabilities, *given[:3])
    inputs = [encoder.schema.position[name] for name in encoder.features]
    np.testing.assert_allclose(values, exact[np.arange(len(rows)), :, rows.y][:, inputs], atol=0.03)


def test_a_forests_values_are_exact_with_a_category_as_one_feature(demo):
    encoder = demo.study.encoder
    train = encoder.rows(demo.dataset.train[::10])
    forest = RandomForestClassifier(5, max_depth=8, random_state=0).fit(train.x, train.y)
    classes = len(encoder.schema.classes)
    ensemble = Ensemble.of(
        Tree(
            label, t.children_left, t.children_right, t.feature, t.threshold, t.feature < -9, share
        )
        for t in (each.tree_ for each in forest.estimators_)
        for label, share in enumerate(t.value[:, 0].T)
    )
    trees = TreeEnsemble(ensemble, np.eye(classes), np.zeros(classes), 0, "votes")
    assert set(ensemble.column) & set(range(len(encoder.numeric), len(encoder.columns)))
    rows = demo.test[stratified_sample(demo.test.y, 5, at_least=1)]
    given = encoder, demo.background[::8], rows.raw
    exact = shaps_exact_values(lambda mixed: forest.predict_proba(mixed.x), *given)
    inputs = [encoder.schema.position[name] for name in encoder.features]
    own = exact[np.arange(len(rows)), :, rows.y][:, inputs]
    np.testing.assert_allclose(shap_values(trees, *given, rows.y)[0], own, atol=2e-3)


@pytest.mark.parametrize("regime", ["boosted", "monotone"])
def test_boosted_trees_values_add_up_to_the_probability(demo, regime):
    model, rows = demo.detector(regime), demo.test[:20]
    values, base = shap_values(model, demo.study.encoder, demo.background, rows.raw, rows.y)
    own = model.probabilities(rows)[np.arange(len(rows)), rows.y]
    np.testing.assert_allclose(base[rows.y] + values.sum(1), own, atol=1e-5)


def test_rank_agreement_equals_scipy():
    first, second = np.random.default_rng(0).integers(0, 6, (2, 30)).astype(float)
    assert agreement(first, second) == pytest.approx(spearmanr(first, second).statistic)
    assert ranks(np.array([0.1, 0.5, 0.3])).tolist() == [3, 1, 2]


def test_the_projection_equals_a_singular_value_decomposition(demo):
    x = demo.test.x.astype(float)
    left, values, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
    np.testing.assert_allclose(
        np.abs(fit_projection(x, demo.test.y).project(x)), np.abs(left * values)[:, :2], atol=1e-4
    )


def test_an_edit_carries_derived_features_along_and_matches_the_profile(demo):
    flow = flow_at(demo, "test", 0)
    values, probabilities = flow.profile("baseline", "bytes_out")
    edited = flow.edited("bytes_out", values[-1])
    assert edited.value("packet_size") == pytest.approx(values[-1] / flow.value("packets_out"))
    np.testing.assert_allclose(edited.probabilities("baseline"), probabilities[-1], atol=1e-5)


def test_filters_find_the_flows_that_they_name(demo):
    predicted = demo.detector("pgd").scores(demo.test).argmax(1)
    false_alarms, cell = matching_flows(demo, "pgd", "false"), matching_flows(demo, "pgd", (2, 2))
    assert len(false_alarms) == np.sum((demo.test.y == 0) & (predicted != 0)) > 0
    assert set(demo.test.y[cell]) == set(predicted[cell]) == {2}


def test_the_plane_passes_through_the_flow_its_attack_and_its_counterfactual(demo):
    flow = flow_at(demo, "test", evading_flows(demo, 0.2)[0])
    plane = plane_through(flow, ["baseline"], 0.2)

    def verdict(point):
        return plane.verdicts["baseline"][
            np.abs(plane.across - point[1]).argmin(), np.abs(plane.along - point[0]).argmin()
        ]

    assert verdict((0, 0)) == flow.y != verdict(plane.path[-1])
    assert np.linalg.norm(plane.counterfactual) == pytest.approx(
        np.linalg.norm(flow.counterfactual("baseline").x - flow.rows.x), rel=1e-4
    )
    assert plane.path[-1, 0] == pytest.approx(plane.box[0, 0], rel=1e-3)  # PGD ends on the box
