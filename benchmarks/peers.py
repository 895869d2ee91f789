"""Each stage by the best library for it, with TensorFlow's own thread settings.

A variant is a run, and the most rows that it is timed on. "usual" is the library's default call.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from art.attacks import evasion
from art.defences.trainer import AdversarialTrainerMadryPGD
from art.estimators.classification import TensorFlowV2Classifier

from benchmarks.cases import EPSILON, Case, Run, seconds
from core.attacks.art_adapter import art_attack
from core.attacks.deepfool import OVERSHOOT
from core.attacks.gradient import Ascent
from core.data.dataset import to_frame
from core.explain.shapley import background_of
from core.models.network import Network, softmax
from core.records import Array
from tests.twin import keras_twin

Variants = dict[str, tuple[Run, int | None]]
keras = tf.keras
tf.matmul([[1.0]], [[1.0]])  # fixes the thread settings before any of Hardsight's code can


def matrix_rate() -> float:
    """This machine's best GFLOP/s on large float32 matrices: numpy's, TensorFlow's or XLA's."""
    matrix = np.random.default_rng(0).random((2048, 2048), np.float32)
    tensor, xla = tf.constant(matrix), tf.function(tf.matmul, jit_compile=True)
    runs = (
        lambda _: matrix @ matrix,
        lambda _: tf.matmul(tensor, tensor),
        lambda _: xla(tensor, tensor),
    )
    return max(2 * 2048**3 / seconds(run, 0)[0] / 1e9 for run in runs)


def variants(stage: str, case: Case) -> Variants:
    return globals()[f"_{stage}"](case)


def _stock(case: Case, model: Any, **more: Any) -> Any:
    loss = keras.losses.CategoricalCrossentropy(from_logits=True)
    return TensorFlowV2Classifier(
        model, case.classes, model.input_shape[1:], loss, clip_values=(0, 1), **more
    )


def _mask(case: Case) -> Array:
    return (np.arange(len(case.encoder.columns)) < case.threat.width).astype(np.float32)


def _frozen(case: Case, network: Network) -> Any:
    """A stock estimator that has no gradient on the categories, for attacks that take no mask."""
    inner, mask = network.to_keras(), _mask(case)
    gate = keras.layers.Lambda(lambda x: x * mask + tf.stop_gradient(x * (1 - mask)))
    return _stock(case, keras.Sequential([keras.Input(inner.input_shape[1:]), gate, inner]))


def _pgd(case: Case) -> Variants:
    stock = _stock(case, case.baseline.to_keras())

    def run(batch: int, count: int) -> Array:
        attack = evasion.ProjectedGradientDescent(
            stock, eps=EPSILON, eps_step=EPSILON / 4, max_iter=10, batch_size=batch, verbose=False
        )
        return attack.generate(case.rows(count).x, case.rows(count).y, mask=_mask(case))

    return {
        "usual": (partial(run, 32), 512),
        **{f"batch {n}": (partial(run, n), 25_000) for n in (2048, 8192, 32768)},
    }


def _deepfool(case: Case) -> Variants:
    stock = _frozen(case, case.baseline)

    def run(batch: int, count: int) -> Array:
        return evasion.DeepFool(stock, 100, OVERSHOOT, case.classes, batch, verbose=False).generate(
            case.rows(count).x
        )

    return {"usual": (partial(run, 1), 8), "batch 4096": (partial(run, 4096), 4096)}


def _same_attack(name: str, most: int, case: Case) -> Variants:
    stock = _frozen(case, case.baseline)

    def run(count: int) -> Array:
        rows = case.rows(count)
        x, right = rows.x.copy(), case.baseline.scores(rows).argmax(1) == rows.y
        x[right, : case.threat.width] = art_attack(
            name, case.baseline, case.threat, rows[right], None, 1.0, Ascent(), model=stock
        )
        return x

    return {"same batch": (run, most)}


_cw, _jsma = partial(_same_attack, "cw", 2048), partial(_same_attack, "jsma", 4096)


def _audit(case: Case) -> Variants:
    stock = _stock(case, case.hardened.to_keras())

    def run(count: int) -> float:
        rows, left = case.rows(count), np.ones(count, bool)
        for loss in ("cross_entropy", "difference_logits_ratio"):
            attack = evasion.AutoProjectedGradientDescent(
                stock,
                eps=EPSILON,
                eps_step=2 * EPSILON,
                batch_size=32768,
                loss_type=loss,
                verbose=False,
            )
            left &= case.left(case.hardened, attack.generate(rows.x, rows.y, mask=_mask(case)))
        return float(left.mean())

    return {"one batch": (run, 256)}


def _counterfactuals(case: Case) -> Variants:
    import dice_ml

    schema, model = case.encoder.schema, case.baseline
    movable = [schema.names[index] for index in case.encoder.numeric]
    train = pd.DataFrame(case.train.raw, columns=schema.names)

    class Stays:
        """Two classes: the verdict changes, or it stays."""

        verdict = 0

        def predict_proba(self, frame: pd.DataFrame) -> Array:
            scores = model.scores(case.encoder.inputs(frame.to_numpy(float)))
            rest = np.delete(scores, self.verdict, 1).max(1)
            return softmax(np.column_stack([scores[:, self.verdict], rest]))

    stays = Stays()
    data = dice_ml.Data(
        dataframe=train.assign(y=case.train.y > 0),
        continuous_features=list(schema.names),
        outcome_name="y",
    )
    dice = dice_ml.Dice(data, dice_ml.Model(stays, backend="sklearn"), method="random")

    def run(count: int) -> Array:
        rows, found = case.rows(count), []
        for raw, verdict in zip(rows.raw, model.scores(rows).argmax(1), strict=True):
            stays.verdict, query = verdict, pd.DataFrame([raw], columns=schema.names)
            try:
                made = dice.generate_counterfactuals(
                    query,
                    1,
                    desired_class=1,
                    features_to_vary=movable,
                    random_seed=0,
                    posthoc_sparsity_param=0,
                )
                found.append(made.cf_examples_list[0].final_cfs_df.iloc[0, :-1].to_numpy(float))
            except dice_ml.explainer_interfaces.explainer_base.UserConfigValidationException:
                found.append(raw)
        return np.array(found)

    return {"random method": (run, 24)}


def _restarted(model: Any, optimizer: Any, weights: list[Array]) -> None:
    model.set_weights(weights)
    for variable in optimizer.variables:
        if "learning_rate" not in variable.path:
            variable.assign(np.zeros(variable.shape, variable.dtype))


def _epoch(case: Case) -> Variants:
    def fitter(steps: int) -> Run:
        keras.utils.set_random_seed(0)
        model = keras_twin(case.training, len(case.encoder.columns), case.classes)
        model.compile(
            "adam",
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            steps_per_execution=steps,
            jit_compile=False,
        )
        start = model.get_weights()

        def run(count: int) -> float:
            _restarted(model, model.optimizer, start)
            rows = case.rows(count, training=True)
            return model.fit(rows.x, rows.y, case.training.batch_size, verbose=0).history["loss"][0]

        return run

    return {
        "usual": (fitter(1), 25_000),
        **{f"{n} steps an execution": (fitter(n), None) for n in (32, 256)},
    }


def _hardened(case: Case) -> Variants:
    keras.utils.set_random_seed(0)
    model, optimizer, recipe = (
        keras_twin(case.training, len(case.encoder.columns), case.classes),
        keras.optimizers.Adam(),
        case.lab.study.recipe.hardened,
    )
    stock, start = _stock(case, model, optimizer=optimizer), model.get_weights()

    def run(count: int) -> Network:
        _restarted(model, optimizer, start)
        rows, reach = case.rows(count, training=True), EPSILON * _mask(case) + 1e-9
        trainer = AdversarialTrainerMadryPGD(
            stock, 1, recipe.batch_size, reach, 2.5 * reach / recipe.steps, recipe.steps
        )
        trainer.attack.set_params(batch_size=recipe.batch_size, verbose=False)
        trainer.fit(rows.x, np.eye(case.classes, dtype="f4")[rows.y])
        *early, gain, shift, mean, variance, weights, bias, last, offset = model.get_weights()
        scale = gain / np.sqrt(variance + 1e-3)
        folded = (scale[:, None] * weights, bias + (shift - mean * scale) @ weights)
        return Network((*zip(early[::2], early[1::2], strict=True), folded, (last, offset)))

    return {"same batch": (run, 4096)}


def _dalex(case: Case) -> Variants:
    import dalex

    model, columns = case.baseline.to_keras(), [f"c{i}" for i in range(len(case.encoder.columns))]

    def loss(y: Array, probabilities: Array) -> float:
        return float(-np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-7)).mean())

    def run(batch: int, count: int) -> Array:
        """`count` stands for the work: 1,000 is ten rounds on 1,000 rows."""
        rows = case.rows(1000, training=True)
        explainer = dalex.Explainer(
            model,
            pd.DataFrame(rows.x, columns=columns),
            rows.y,
            lambda m, x: softmax(m.predict(x.to_numpy(), batch, verbose=0)),
            model_type="classification",
            precalculate=False,
            verbose=False,
        )
        groups = {name: [columns[i] for i in group] for name, group in case.encoder.groups.items()}
        result = explainer.model_parts(
            loss, N=None, B=max(1, count // 100), variable_groups=groups, random_state=0
        ).result
        return result.set_index("variable")["dropout_loss"][list(case.encoder.features)].to_numpy()

    return {"usual": (partial(run, 32), 200), "batch 1000": (partial(run, 1000), 1000)}


def _shap(case: Case) -> Variants:
    import shap

    model, background = case.baseline.to_keras(), background_of(case.lab.dataset.train)
    inputs = [case.encoder.schema.position[name] for name in case.encoder.features]

    def run(batch: int, count: int) -> Array:
        flow = case.rows(count)
        explainer = shap.KernelExplainer(
            lambda raw: softmax(model.predict(case.encoder.encode(raw), batch, verbose=0)),
            background,
        )
        return explainer.shap_values(flow.raw, l1_reg=0, silent=True)[
            0, inputs, case.baseline.scores(flow).argmax()
        ]

    return {"usual": (partial(run, 32), None), "batch 8192": (partial(run, 8192), None)}


def _score(case: Case) -> Variants:
    model, schema, out = case.baseline.to_keras(), case.encoder.schema, case.folder / "peer.csv"
    kinds = to_frame(schema, case.train.raw[:1]).select_dtypes(object).columns

    def run(batch: int, count: int) -> Any:
        table = pd.read_csv(case.file(count), dtype=dict.fromkeys(kinds, str))
        coded = table.assign(
            **{name: pd.Categorical(table[name], schema[name].categories).codes for name in kinds}
        )
        probabilities = softmax(
            model.predict(case.encoder.encode(coded.to_numpy(float)), batch, verbose=0)
        )
        verdicts = np.array(schema.classes)[probabilities.argmax(1)]
        table.assign(prediction=verdicts, confidence=probabilities.max(1)).to_csv(out, index=False)
        return out

    return {"usual": (partial(run, 32), 50_000), "batch 8192": (partial(run, 8192), 200_000)}
