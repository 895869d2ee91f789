"""The table of regimes: the ways to train a detector."""

import re
import zlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    """What must be known of a kind of detector before one is trained."""

    name: str
    has_gradients: bool


NETWORK = Family("network", has_gradients=True)
LINEAR = Family("linear", has_gradients=True)
TREES = Family("trees", has_gradients=False)
BLACK_BOX = Family("black box", has_gradients=False)
FAMILIES = {family.name: family for family in (NETWORK, LINEAR, TREES, BLACK_BOX)}


@dataclass(frozen=True)
class Regime:
    title: str
    colour: str  # the same on every page; told apart by colour-blind readers, on light and dark
    about: str
    adds: tuple[str, ...] = ()  # kinds of rows made once against the baseline (`ADDITIONS`)
    relabels: bool = False  # added rows take the class that the baseline now gives them
    objective: str | None = None  # the recipe's robust objective to train with
    family: Family = NETWORK
    needs_levers: bool = False  # it must be known what a sender can do to the flows


ADDITIONS = {
    "fgsm": "FGSM",
    "pgd": "PGD",
    "deepfool": "DeepFool",
    "cf": "Counterfactual",
    "noise": "Noise",
    "shaped": "Shaped",
}
BASELINE = "baseline"
OWN_NAME = re.compile("[a-z][a-z0-9-]{0,29}")  # of a user's own regime or model
REGIMES = {
    BASELINE: Regime("Baseline", "#8A94A0", "A neural network, trained on the flows as they are."),
    "fgsm": Regime(
        "FGSM-trained",
        "#E69F00",
        "Also trained on a copy of each flow, attacked in one step (FGSM).",
        ("fgsm",),
    ),
    "pgd": Regime(
        "PGD-trained",
        "#D55E00",
        "Also trained on a copy of each flow, attacked in several steps (PGD).",
        ("pgd",),
    ),
    "deepfool": Regime(
        "DeepFool-trained",
        "#CC79A7",
        "Also trained on a copy of each flow, moved just past the decision boundary (DeepFool).",
        ("deepfool",),
    ),
    "cf-aug": Regime(
        "CF-Aug",
        "#009E73",
        "Also trained on counterfactuals: flows changed towards another verdict, under their "
        "true label.",
        ("cf",),
    ),
    "cf-flip": Regime(
        "CF-Flip",
        "#8CCB9B",
        "Also trained on counterfactuals, labelled as the class that they flip to.",
        ("cf",),
        relabels=True,
    ),
    "pgd+cf": Regime(
        "PGD+CF", "#999933", "Also trained on both PGD copies and counterfactuals.", ("pgd", "cf")
    ),
    "noise": Regime(
        "Noise-trained",
        "#C4B49A",
        "A control: also trained on a copy of each flow, changed at random.",
        ("noise",),
    ),
    "shaped": Regime(
        "Shaping-trained",
        "#9A6FD0",
        "Also trained on attack flows that are padded and slowed at random.",
        ("shaped",),
        needs_levers=True,
    ),
    "hardened": Regime(
        "Hardened",
        "#56B4E9",
        "A network that is attacked afresh at every step of its training.",
        objective="hardened",
    ),
    "certified": Regime(
        "Certified",
        "#1F6FC5",
        "A network trained so that its verdicts can be proven to hold within an epsilon.",
        objective="certified",
    ),
    "boosted": Regime(
        "Boosted", "#B5533C", "Boosted trees: the usual choice for flow data.", family=TREES
    ),
    "monotone": Regime(
        "Monotone",
        "#00A3A3",
        "Boosted trees whose alert never falls when a sender pads, slows or adds packets.",
        family=TREES,
        needs_levers=True,
    ),
    "decision-tree": Regime(
        "Decision tree", "#AA4499", "One tree a class, of depth 12.", family=TREES
    ),
    "random-forest": Regime(
        "Random forest", "#2E7D4F", "One forest of 400 trees a class.", family=TREES
    ),
    "linear-svm": Regime(
        "Linear SVM", "#8C6D46", "One linear SVM a class, hinge loss.", family=LINEAR
    ),
}


_OWN_COLOURS = ("#117733", "#882255", "#CC6677", "#6699CC", "#B8860B", "#7F5FC0")


def regime_of(name: str) -> Regime:
    """One of `REGIMES`, or else a user's own."""
    if name in REGIMES:
        return REGIMES[name]
    colour = _OWN_COLOURS[zlib.crc32(name.encode()) % len(_OWN_COLOURS)]
    return Regime(name, colour, "Your own model, or one trained with your own flows.")


def title(regime: str) -> str:
    return regime_of(regime).title
