"""The table of regimes: the ways to train a detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Regime:
    title: str
    about: str
    adds: tuple[str, ...] = ()  # kinds of rows made once against the baseline (`ADDITIONS`)
    relabels: bool = False  # added rows take the class that the baseline now gives them
    objective: str | None = None  # the recipe's robust objective to train with
    classical: bool = False


ADDITIONS = {
    "fgsm": "FGSM",
    "pgd": "PGD",
    "deepfool": "DeepFool",
    "cf": "Counterfactual",
    "noise": "Noise",
    "shaped": "Shaped",
}
BASELINE = "baseline"
REGIMES = {
    BASELINE: Regime("Baseline", "The network, trained on the rows as they are."),
    "fgsm": Regime("FGSM", "Adds one FGSM row for each training row.", ("fgsm",)),
    "pgd": Regime("PGD", "Adds one PGD row for each training row.", ("pgd",)),
    "deepfool": Regime("DeepFool", "Adds a DeepFool row for each row scored right.", ("deepfool",)),
    "cf-aug": Regime("CF-Aug", "Adds counterfactuals, which keep their source's label.", ("cf",)),
    "cf-flip": Regime(
        "CF-Flip", "Adds counterfactuals, labelled as the class they flip to.", ("cf",), True
    ),
    "pgd+cf": Regime("PGD+CF", "Adds both PGD rows and counterfactuals.", ("pgd", "cf")),
    "noise": Regime("Noise", "A control: adds as many rows, changed at random.", ("noise",)),
    "shaped": Regime("Shaped", "Adds attack flows, padded and slowed at random.", ("shaped",)),
    "hardened": Regime(
        "Hardened", "Trains on PGD rows made afresh for every batch.", objective="hardened"
    ),
    "certified": Regime(
        "Certified",
        "Trains on interval bounds, so its robustness can be proven.",
        objective="certified",
    ),
    "decision-tree": Regime("Decision tree", "One tree a class, of depth 12.", classical=True),
    "random-forest": Regime("Random forest", "One forest of 400 trees a class.", classical=True),
    "linear-svm": Regime("Linear SVM", "One linear SVM a class, hinge loss.", classical=True),
}
