"""Sauka et al. (2022): one round of adversarial training, explained by SHAP."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from core.models.regimes import BASELINE, REGIMES, title
from core.studies.grids import RECIPE_ATTACKS
from core.studies.papers.checks import (
    CLAIM_RULE,
    SCORE_TOLERANCE,
    SHARED_AT_LEAST,
    Check,
    Checked,
    beats,
    leading,
    near,
    needing,
    published,
    shared,
)
from core.studies.pieces import kinds
from core.studies.results.importances import participation, shapley
from core.studies.results.scores import clean_scores, recipe_attack_values
from core.studies.store import Study

MODES = ("transferred", "adaptive")
CLASSICAL = ("decision-tree", "random-forest", "linear-svm")
READINGS = (
    "The paper does not say whether hardened models were attacked themselves (adaptive) or shown "
    "attacks made against the baseline (transferred). Both stand beside its figure.",
    "Its AUC of 0.87 at accuracy 0.79 is what hard verdicts give, so those are compared. The AUC "
    "of probabilities is in the ROC curves.",
    "Epochs, batch size, PGD's step and the attacks' labels are not stated. We stop early on "
    "validation loss, and take ART's defaults: a step of 0.1, and the model's own predictions as "
    "labels.",
    "Tables 2 and 3 disagree on buffer_overflow; it is U2R here.",
    "Table 8's −13.65% works out to −12.64% from the AUCs beside it.",
)
_RELATIVE = 0.15
_POINTS = 5.0


def check(study: Study) -> list[Checked]:
    paper = published()["sauka"]
    within = f"Agrees within {SCORE_TOLERANCE}."
    lists = f"Agrees if our list of the same length holds {SHARED_AT_LEAST:.0%} of the paper's."
    return [
        Checked(
            "Table 4: baseline models",
            f"{within} F1 is weighted; AUC is that of verdicts.",
            tuple(_table4(study, paper)),
        ),
        Checked(
            "Table 5: perturbations",
            f"Agrees within {_RELATIVE:.0%}.",
            tuple(_table5(study, paper)),
        ),
        Checked("Table 6: features that take part", lists, tuple(_table6(study, paper))),
        Checked(
            "Table 7: AUC of baseline models under attack",
            within,
            tuple(_under_attack(study, paper["table7"], "hard_auc", MODES[:1])),
        ),
        Checked(
            "Table 8: AUC of hardened models",
            within,
            tuple(_under_attack(study, paper["table8"]["auc"], "hard_auc", MODES)),
        ),
        Checked(
            "Table 8: robustness measure, in percent",
            f"Equation 12. Agrees within {_POINTS:g} points.",
            tuple(_under_attack(study, paper["table8"]["change"], "change", MODES)),
        ),
        Checked("Table 9: SHAP's leading features", lists, tuple(_table9(study, paper))),
        Checked("Claims", CLAIM_RULE, tuple(_claims(study, paper))),
    ]


def _table4(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    def compare(regime: str, name: str, theirs: float) -> Any:
        scores = clean_scores(study, regime)
        ours = {
            "accuracy": scores.accuracy,
            "f1": scores.weighted_f1,
            "auc": recipe_attack_values(study, regime, "clean", "", "hard_auc"),
        }
        return near(ours[name], theirs, SCORE_TOLERANCE)

    for regime, row in paper["table4"].items():
        for name, theirs in row.items():
            what = f"{title(regime)}, {name if name == 'accuracy' else name.upper()}"
            yield needing(study, [regime], what, theirs, partial(compare, regime, name, theirs))


def _table5(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    for attack, row in paper["table5"].items():
        pieces = [
            piece.perturbations[attack] for piece in study.read_seeds(kinds.TRANSFER, BASELINE)
        ]
        ours = np.array(
            [((p.participation > 0).sum(), p.participation.sum(), p.mean_change) for p in pieces]
        ).T
        for name, values, theirs in zip(
            ("columns ever changed", "columns changed a row", "mean change"), ours, row, strict=True
        ):
            yield needing(
                study,
                [],
                f"{title(attack)}, {name}",
                theirs,
                partial(near, values, theirs, _RELATIVE * theirs),
            )


def _table6(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    for attack, theirs in paper["table6"].items():
        ours = leading(study.encoder.columns, participation(study, attack).mean(0), len(theirs))
        yield needing(study, [], title(attack), ", ".join(theirs), partial(shared, ours, theirs))


def _under_attack(
    study: Study, table: dict[str, Any], measure: str, modes: tuple[str, ...]
) -> Iterator[Check]:
    scale, tolerance = (100, _POINTS) if measure == "change" else (1, SCORE_TOLERANCE)

    def compare(regime: str, mode: str, attack: str, theirs: float) -> Any:
        return near(
            scale * recipe_attack_values(study, regime, mode, attack, measure), theirs, tolerance
        )

    for regime, row in table.items():
        for attack, theirs in row.items():
            if attack == "clean":
                cases = {"clean": "clean"}
            elif regime == BASELINE:  # both modes are one and the same
                cases = {MODES[0]: f"under {title(attack)}"}
            else:
                cases = {mode: f"under {mode} {title(attack)}" for mode in modes}
            for mode, how in cases.items():
                yield needing(
                    study,
                    [regime],
                    f"{_model(regime)} {how}",
                    theirs,
                    partial(compare, regime, mode, attack, theirs),
                )


def _shap_list(study: Study, name: str, theirs: list[str], length: int) -> Any:
    sizes = shapley(study, "pgd").mean_size(study.schema.classes.index(name))
    return shared(leading(study.encoder.features, sizes, length), theirs)


def _table9(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    for name, theirs in paper["table9"].items():
        yield needing(
            study,
            ["pgd"],
            name,
            ", ".join(theirs),
            partial(_shap_list, study, name, theirs, len(theirs)),
        )


def _claims(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    def claim(
        what: str, measure: str, pairs: list[tuple[tuple[str, str, str], tuple[str, str, str]]]
    ) -> Check:
        """Each side of a pair is a regime, a mode and an attack."""

        def name(regime: str, _: str, attack: str) -> str:
            return (
                f"{_model(regime)} under {title(attack)}" if attack else f"{_model(regime)} clean"
            )

        def compare() -> Any:
            return beats(
                {
                    f"{name(*a)} − {name(*b)}": (
                        recipe_attack_values(study, *a, measure),
                        recipe_attack_values(study, *b, measure),
                    )
                    for a, b in pairs
                }
            )

        return needing(
            study,
            dict.fromkeys(side[0] for pair in pairs for side in pair),
            what,
            "Claimed",
            compare,
        )

    def unmoved(mode: str) -> Any:
        return near(recipe_attack_values(study, "pgd", mode, "fgsm", "change"), 0.0, _POINTS / 100)

    def everywhere() -> tuple[str, bool, str]:
        shares = participation(study, "pgd").mean(0)[
            [study.encoder.columns.index(n) for n in paper["figure8"]]
        ]
        return (
            " and ".join(f"{each:.0%}" for each in shares),
            bool(shares.min() >= 0.95),
            "Agrees from 95%",
        )

    sent = MODES[0]
    hardened = RECIPE_ATTACKS
    yield claim(
        "The network beats the classical models",
        "hard_auc",
        [((BASELINE, "clean", ""), (r, "clean", "")) for r in CLASSICAL],
    )
    yield claim(
        "Every attack hurts every baseline model",
        "hard_auc",
        [
            ((r, "clean", ""), (r, sent, a))
            for r, a in product((BASELINE, *CLASSICAL), RECIPE_ATTACKS)
        ],
    )
    yield claim(
        "PGD hurts the classical models most",
        "hard_auc",
        [((r, sent, a), (r, sent, "pgd")) for r, a in product(CLASSICAL, ("fgsm", "deepfool"))],
    )
    for mode in MODES:
        yield claim(
            f"Hardened models are more robust than the baseline ({mode})",
            "change",
            [((r, mode, a), (BASELINE, mode, a)) for r, a in product(hardened, RECIPE_ATTACKS)],
        )
        yield claim(
            f"The PGD-trained model is the most robust to PGD ({mode})",
            "change",
            [(("pgd", mode, "pgd"), (r, mode, "pgd")) for r in ("fgsm", "deepfool")],
        )
        yield claim(
            f"PGD hurts hardened models more than FGSM does ({mode})",
            "change",
            [((r, mode, "fgsm"), (r, mode, "pgd")) for r in hardened],
        )
        yield needing(
            study,
            ["pgd"],
            f"FGSM does not change the PGD-trained model's AUC ({mode})",
            0.0,
            partial(unmoved, mode),
        )
    yield needing(
        study,
        [],
        f"PGD moves {' and '.join(paper['figure8'])} in every row (Figure 8)",
        "100%",
        everywhere,
    )
    yield needing(
        study,
        ["pgd"],
        "These are among the ten features that make a flow Probe (Figure 9)",
        ", ".join(paper["figure9"]),
        partial(_shap_list, study, "Probe", paper["figure9"], 10),
    )


def _model(regime: str) -> str:
    return f"{title(regime)}-trained" if REGIMES[regime].adds else title(regime)
