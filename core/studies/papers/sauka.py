"""Sauka et al. (2022): one round of adversarial training, explained by SHAP."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from core.attacks.catalog import ATTACKS
from core.models.regimes import BASELINE, title
from core.records import Array
from core.studies.grids import RECIPE_ATTACKS
from core.studies.papers.checks import (
    SCORE_TOLERANCE,
    Cell,
    FeatureList,
    FeatureLists,
    Place,
    Table,
    leading,
    near,
    published,
    trained,
)
from core.studies.papers.claims import Claim, Evidence, beats, includes, judged, stays_near
from core.studies.papers.comparison import Comparison
from core.studies.pieces import kinds
from core.studies.results.importances import participation, shapley
from core.studies.results.scores import clean_scores, recipe_attack_values
from core.studies.store import Study

MODES = ("transferred", "adaptive")
CLASSICAL = ("decision-tree", "random-forest", "linear-svm")
READINGS = (
    "The paper does not say whether hardened detectors were attacked themselves (adaptive) or "
    "shown attacks made against the baseline (transferred). Both stand beside its figure.",
    "Its AUC of 0.87 at accuracy 0.79 is what hard verdicts give, so those are compared. The AUC "
    "of probabilities is in the ROC curves.",
    "Epochs, batch size, PGD's step and the attacks' labels are not stated. We stop early on "
    "validation loss, and take ART's defaults: a step of 0.1, and the detector's own verdicts as "
    "labels.",
    "Tables 2 and 3 disagree on buffer_overflow; it is U2R here.",
    "Table 8's −13.65% works out to −12.64% from the AUCs beside it.",
)
_RELATIVE = 0.15
_POINTS = 5.0
_SCORES = {"accuracy": "Accuracy", "f1": "F1", "auc": "AUC"}
_PERTURBATIONS = ("Columns ever changed", "Columns changed a flow", "Mean change")


def check(study: Study) -> Comparison:
    paper = published()["sauka"]
    within = f"The tolerance is {SCORE_TOLERANCE}."
    modes = (
        "Transferred attacks were made against the baseline, adaptive ones against the detector "
        "itself."
    )
    tables = (
        Table(
            "Table 4: baseline detectors",
            f"{within} F1 is weighted; AUC is that of verdicts.",
            "Detector",
            tuple(_table4(study, paper["table4"])),
        ),
        Table(
            "Table 5: perturbations",
            f"The tolerance is {_RELATIVE:.0%}.",
            "Attack",
            tuple(_table5(study, paper["table5"])),
            decimals=2,
        ),
        FeatureLists(
            "Table 6: features that take part", "Attack", tuple(_table6(study, paper["table6"]))
        ),
        Table(
            "Table 7: AUC of baseline detectors under attack",
            f"{within} All attacks were made against the baseline network. The clean column "
            "repeats Table 4, and is counted there.",
            "Detector",
            tuple(_table7(study, paper["table7"])),
        ),
        Table(
            "Table 8: AUC of hardened detectors",
            f"{within} {modes} The last row repeats Table 7, and is not counted again.",
            "Detector",
            tuple(_table8(study, paper["table8"]["auc"], "hard_auc")),
        ),
        Table(
            "Table 8: robustness measure, in percent",
            f"The tolerance is {_POINTS:g} points. Equation 12: the change in AUC under attack, "
            "as a share of the clean AUC.",
            "Detector",
            tuple(_table8(study, paper["table8"]["change"], "change")),
            decimals=2,
        ),
        FeatureLists(
            "Table 9: SHAP's leading features", "Class", tuple(_table9(study, paper["table9"]))
        ),
    )
    return Comparison(tables, tuple(_claims(study, paper)))


def _table4(study: Study, table: dict[str, Any]) -> Iterator[Cell]:
    def score(name: str, regime: str) -> Array:
        if name == "auc":
            return recipe_attack_values(study, regime, "clean", "", "hard_auc")
        scores = clean_scores(study, regime)
        return scores.accuracy if name == "accuracy" else scores.weighted_f1

    for regime, row in table.items():
        for name, theirs in row.items():
            ours = trained(study, regime, partial(score, name))
            yield near(Place(title(regime), _SCORES[name]), theirs, ours, SCORE_TOLERANCE)


def _table5(study: Study, table: dict[str, Any]) -> Iterator[Cell]:
    for attack, row in table.items():
        pieces = [
            piece.perturbations[attack] for piece in study.read_seeds(kinds.TRANSFER, BASELINE)
        ]
        ours = np.array(
            [((p.participation > 0).sum(), p.participation.sum(), p.mean_change) for p in pieces]
        ).T
        for name, values, theirs in zip(_PERTURBATIONS, ours, row, strict=True):
            yield near(Place(_attack(attack), name), theirs, values, _RELATIVE * theirs)


def _table6(study: Study, table: dict[str, Any]) -> Iterator[FeatureList]:
    for attack, theirs in table.items():
        ours = leading(study.encoder.columns, participation(study, attack).mean(0), len(theirs))
        yield FeatureList(_attack(attack), theirs, ours)


def _attacked(study: Study, regime: str, mode: str, attack: str, measure: str) -> Array:
    mode = "clean" if attack == "clean" else mode
    return trained(study, regime, lambda r: recipe_attack_values(study, r, mode, attack, measure))


def _table7(study: Study, table: dict[str, Any]) -> Iterator[Cell]:
    for regime, row in table.items():
        for attack, theirs in row.items():
            ours = _attacked(study, regime, MODES[0], attack, "hard_auc")
            place = Place(title(regime), _attack(attack))
            yield near(place, theirs, ours, SCORE_TOLERANCE, scored=attack != "clean")


def _table8(study: Study, table: dict[str, Any], measure: str) -> Iterator[Cell]:
    scale, tolerance = (100, _POINTS) if measure == "change" else (1, SCORE_TOLERANCE)
    for regime, row in table.items():
        repeated = regime == BASELINE and measure == "hard_auc"
        for attack, theirs in row.items():
            modes_differ = regime != BASELINE and attack != "clean"
            for mode in MODES if modes_differ else MODES[:1]:
                ours = scale * _attacked(study, regime, mode, attack, measure)
                place = Place(title(regime), _attack(attack), mode if modes_differ else "")
                yield near(place, theirs, ours, tolerance, scored=not repeated)


def _shap_list(study: Study, name: str, length: int) -> list[str]:
    sizes = shapley(study, "pgd").mean_size(study.schema.classes.index(name))
    return leading(study.encoder.features, sizes, length)


def _table9(study: Study, table: dict[str, Any]) -> Iterator[FeatureList]:
    for name, theirs in table.items():
        ours = _shap_list(study, name, len(theirs)) if "pgd" in study.regimes else []
        yield FeatureList(name, theirs, ours)


def _claims(study: Study, paper: dict[str, Any]) -> Iterator[Claim]:
    def claim(
        what: str, measure: str, pairs: list[tuple[tuple[str, str, str], tuple[str, str, str]]]
    ) -> Claim:
        """Each side of a pair is a regime, a mode and an attack."""

        def name(regime: str, _: str, attack: str) -> str:
            return (
                f"{title(regime)} under {_attack(attack)}" if attack else f"{title(regime)} clean"
            )

        def compare() -> Evidence:
            return beats(
                {
                    f"{name(*a)} − {name(*b)}": (
                        recipe_attack_values(study, *a, measure),
                        recipe_attack_values(study, *b, measure),
                    )
                    for a, b in pairs
                }
            )

        return judged(study, [side[0] for pair in pairs for side in pair], what, compare)

    def unmoved(mode: str) -> Evidence:
        change = recipe_attack_values(study, "pgd", mode, "fgsm", "change")
        return stays_near("Change in AUC", change, 0.0, _POINTS / 100)

    def everywhere() -> Evidence:
        columns = [study.encoder.columns.index(name) for name in paper["figure8"]]
        shares = participation(study, "pgd")[:, columns].min(1)
        return stays_near("Flows in which the rarer one moves", shares, 1.0, _POINTS / 100)

    sent = MODES[0]
    hardened = RECIPE_ATTACKS
    yield claim(
        "The network beats the classical detectors",
        "hard_auc",
        [((BASELINE, "clean", ""), (r, "clean", "")) for r in CLASSICAL],
    )
    yield claim(
        "Every attack hurts every baseline detector",
        "hard_auc",
        [
            ((r, "clean", ""), (r, sent, a))
            for r, a in product((BASELINE, *CLASSICAL), RECIPE_ATTACKS)
        ],
    )
    yield claim(
        "PGD hurts the classical detectors most",
        "hard_auc",
        [((r, sent, a), (r, sent, "pgd")) for r, a in product(CLASSICAL, ("fgsm", "deepfool"))],
    )
    for mode in MODES:
        yield claim(
            f"Hardened detectors are more robust than the baseline ({mode})",
            "change",
            [((r, mode, a), (BASELINE, mode, a)) for r, a in product(hardened, RECIPE_ATTACKS)],
        )
        yield claim(
            f"The PGD-trained detector is the most robust to PGD ({mode})",
            "change",
            [(("pgd", mode, "pgd"), (r, mode, "pgd")) for r in ("fgsm", "deepfool")],
        )
        yield claim(
            f"PGD hurts hardened detectors more than FGSM does ({mode})",
            "change",
            [((r, mode, "fgsm"), (r, mode, "pgd")) for r in hardened],
        )
        yield judged(
            study,
            ["pgd"],
            f"FGSM does not change the PGD-trained detector's AUC ({mode})",
            partial(unmoved, mode),
        )
    yield judged(
        study,
        [],
        f"PGD moves {' and '.join(paper['figure8'])} in every flow (Figure 8)",
        everywhere,
    )
    yield judged(
        study,
        ["pgd"],
        f"{', '.join(paper['figure9'])} are among the ten features that make a flow Probe "
        "(Figure 9)",
        lambda: includes([_shap_list(study, "Probe", 10)], paper["figure9"]),
    )


def _attack(name: str) -> str:
    return "Clean" if name == "clean" else ATTACKS[name].title
