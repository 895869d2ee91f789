"""The settings at which results are stored. Stored studies rely on each of them."""

import numpy as np

EPSILONS = (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.6)
TRIED_RADII = (0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)  # for a collapsed regime
BUDGETS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)  # of false alarms
FALSE_POSITIVE_GRID = np.linspace(0, 1, 81) ** 2  # finer where false alarms are few
RECIPE_ATTACKS = ("fgsm", "pgd", "deepfool")
ATTACKED_ROWS = 25_000  # a larger test set is attacked on a stratified sample of this size
SHAPED_FLOWS = 3000  # the real attacker is given a stratified sample of so many attack flows
PADS = (0, 8, 16, 32, 64, 128, 256, 512)
SLOWS = (1.0, 1.5, 2.0, 4.0, 8.0)


def radii_for(epsilon: float) -> tuple[float, ...]:
    """The radii of a study that was trained at `epsilon`."""
    return tuple(sorted({*EPSILONS, epsilon}))
