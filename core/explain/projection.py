"""Two principal components of the original training rows, and where added rows fall on them."""

from dataclasses import dataclass

import numpy as np

from core.data.splits import stratified_sample
from core.records import Array, Record

POINTS = 2000


@dataclass(frozen=True, eq=False)
class Projection(Record):
    mean: Array
    components: Array  # (2, columns)
    explained: Array  # (2,) shares of the variance
    shown: Array  # positions, among the training rows, of a sample to draw
    points: Array  # (sample, 2)
    y: Array  # (sample,)

    def project(self, x: Array) -> Array:
        return ((x - self.mean) @ self.components.T).astype(np.float32)


def sample_to_draw(y: Array) -> Array:
    return stratified_sample(y, POINTS, at_least=50)


def fit_projection(x: Array, y: Array) -> Projection:
    from sklearn.decomposition import PCA

    pca = PCA(min(2, x.shape[1]), svd_solver="covariance_eigh").fit(x)
    missing = 2 - pca.n_components_  # a dataset with one column has one component
    components = np.pad(pca.components_, ((0, missing), (0, 0)))
    shown = sample_to_draw(y)
    points = ((x[shown] - pca.mean_) @ components.T).astype(np.float32)
    explained = np.pad(pca.explained_variance_ratio_, (0, missing))
    return Projection(pca.mean_, components, explained, shown, points, y[shown])
