"""The FGSM and PGD clouds that follow the attack epsilon."""

from dataclasses import replace

import numpy as np
import pytest

from core.models.model import Model
from core.models.network import Network
from core.studies import store
from core.studies.pieces import kinds
from core.studies.pieces.clouds import attack_sample
from core.studies.results.scores import radii
from core.studies.results.training import added_flows, projection
from core.studies.running.task_graph import TaskGraph
from dashboard.figures.samples import displacement_chart, projection_chart
from dashboard.navigation import why_no_epsilon
from tests.visiting import control, ran, text_of, visit


def test_fgsm_on_a_linear_model_lands_where_it_must(demo):
    """Only class 0 has weights, so its flows move against their signs, and others' with them."""
    study = demo.study
    encoder = study.encoder
    train = demo.dataset.train
    weights = np.zeros((len(encoder.columns), len(study.schema.classes)), np.float32)
    weights[:, 0] = np.random.default_rng(0).normal(size=len(weights))
    linear = Model(0, Network(((weights, np.zeros(weights.shape[1], np.float32)),)))
    plane = projection(study)
    cloud = attack_sample(encoder, train, linear, plane, study.recipe.attacker, "fgsm")

    x = encoder.encode(train.raw)
    way = np.where(train.y == 0, -1, 1)[:, None] * np.sign(weights[:, 0])
    way[:, len(encoder.numeric) :] = 0
    assert cloud.epsilons == radii(study)
    for level, epsilon in enumerate(cloud.epsilons):
        change = np.clip(x + epsilon * way, 0, 1) - x
        shifts = change @ plane.components.T
        np.testing.assert_allclose(cloud.shifts[level], shifts[plane.shown], atol=2e-3)
        on_the_plane = np.linalg.norm(shifts, axis=1).mean()  # over all flows, not the sample
        assert cloud.displacement[level] == pytest.approx(on_the_plane, rel=0.02)
        assert cloud.distance[level] == pytest.approx(np.abs(change).sum(1).mean(), rel=0.02)


def test_at_the_training_epsilon_a_cloud_is_the_added_flows(trained):
    cloud = trained.read(kinds.CLOUD, "pgd")
    added = trained.read(kinds.ADDED_SUMMARY, "pgd", 0)
    level = cloud.epsilons.index(trained.recipe.attacker.epsilon)
    gaps = np.abs(projection(trained).points + cloud.shifts[level] - added.points).max(1)
    assert np.mean(gaps < 1e-3) > 0.995  # a gradient near 0 can round either way in another block
    assert cloud.displacement[level] == pytest.approx(added.displacement, rel=0.02)
    assert store.piece_path(trained.folder, trained.manifest.pieces["cloud/pgd"]).stat().st_size < (
        75_000
    )


def test_only_attacked_flows_follow_and_the_axes_stay(trained):
    titles = [each.title for each in added_flows(trained, 0.3)]
    assert titles == ["PGD, epsilon 0.3", "Counterfactual", "Noise, epsilon 0.1"]
    classes = range(len(trained.schema.classes))
    charts = [projection_chart(trained, classes, True, epsilon) for epsilon in (0.0, 0.1, 0.6)]
    assert len({(c.figure.layout.xaxis.range, c.figure.layout.yaxis.range) for c in charts}) == 1
    assert charts[2].table["PC1"].between(*charts[0].figure.layout.xaxis.range).all()
    unmoved = dict(list(charts[0].table.groupby("Flows")))
    assert unmoved["PGD, epsilon 0"]["PC1"].tolist() == unmoved["Original"]["PC1"].tolist()
    assert ["No detector was trained on these" in c.caption for c in charts] == [True, False, True]
    assert displacement_chart(trained, 0.0).table.iloc[0, 1:].tolist() == [0, 0, 0]


def test_the_page_follows_the_slider_or_says_why_not(trained):
    app = visit("samples", trained)
    ran(control(app, "Attack epsilon").set_value("0.3"))
    distance = trained.read(kinds.CLOUD, "pgd").displacement[radii(trained).index(0.3)]
    assert f"{distance:.3f} (PGD, epsilon 0.3)" in text_of(app.markdown)
    assert "trained at epsilon 0.1" in text_of(app.markdown)

    pieces = {slot: key for slot, key in trained.manifest.pieces.items() if slot != "cloud/pgd"}
    store.write_manifest(trained.folder, replace(trained.manifest, pieces=pieces))
    app = visit("samples", trained, epsilon="0.3")
    assert control(app, "Attack epsilon").disabled
    assert "at the training epsilon only" in text_of(app.sidebar.caption)
    assert "(PGD, epsilon 0.1)" in text_of(app.markdown)


def test_studies_with_nothing_to_follow_get_no_cloud_and_say_so(demo):
    study = demo.study
    pieces = {slot: key for slot, key in study.manifest.pieces.items() if "cloud" not in slot}
    shaping = {"recipe": replace(study.recipe, trains_on_shaping=True)}
    no_attacks = {"regimes": ("baseline", "cf-aug")}
    for changes, reason in ((shaping, "levers"), (no_attacks, "No detector")):
        other = replace(study, manifest=replace(study.manifest, pieces=pieces, **changes))
        assert not TaskGraph(demo.dataset, other.manifest).clouds()
        assert reason in why_no_epsilon("samples", other, {}.get)
        assert not any(each.epsilon for each in added_flows(other, 0.3))
