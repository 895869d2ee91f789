"""Our network in training, rebuilt from Keras's own layers."""

import numpy as np

from core.compiled import tf
from core.models.objectives import Objective
from core.models.parameters import NORM_MOMENTUM, Layout


def keras_twin(training, inputs, classes):
    """Starts from the weights that seed 0 gives our trainer."""
    layers, layout = tf.keras.layers, Layout.of(training, inputs, classes)
    dense = [*(layers.Dense(units, "relu") for units in training.hidden), layers.Dense(classes)]
    between = [layers.Dropout(training.dropout), layers.BatchNormalization(momentum=NORM_MOMENTUM)]
    model = tf.keras.Sequential([tf.keras.Input((inputs,)), *dense[:2], *between, *dense[2:]])
    vector, _ = layout.initial(np.random.default_rng(0), Objective().initial_limit)
    parts = np.split(vector, np.cumsum([n for a, b in layout.shapes for n in (a * b, b)]))
    for place, (layer, shape) in enumerate(zip(dense, layout.shapes, strict=True)):
        layer.set_weights([parts[2 * place].reshape(shape), parts[2 * place + 1]])
    return model
