"""Al-Essa et al. (2026): adversarial training against counterfactual augmentation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from core.data.splits import VALIDATION_SHARE
from core.explain.ranks import ranks
from core.models.regimes import ADDITIONS, BASELINE, REGIMES, title
from core.records import Array
from core.studies.papers.checks import (
    NOT_COMPARABLE,
    SCORE_TOLERANCE,
    Cell,
    Place,
    Table,
    leading,
    near,
    published,
    trained,
)
from core.studies.papers.claims import Claim, Evidence, beats, includes, judged
from core.studies.papers.comparison import Comparison
from core.studies.pieces import kinds
from core.studies.results.importances import (
    agreement_with_baseline,
    importances,
    stability_under_attack,
)
from core.studies.results.scores import clean_scores
from core.studies.results.training import training_counts
from core.studies.store import Study

COLUMNS = (BASELINE, "fgsm", "pgd", "cf-aug")
_RIVALS = [BASELINE, "fgsm", "pgd"]  # of counterfactual augmentation
_CF_READINGS = ("cf-aug", "cf-flip")
READINGS = (
    'PGD\'s "step size" of 10 is read as 10 steps, each of 2.5 × epsilon / steps.',
    "The text keeps a counterfactual's label, but Table 4 takes U2R from 11 flows to 466, which "
    "that cannot give. CF-Aug keeps the label; CF-Flip takes the flipped class.",
    "No generator or distance limit is named. Ours searches by encoded L1 distance under the "
    "dataset's rules, with the limit that yields the paper's 16% of NSL-KDD's training flows. "
    "We keep that share on CICIDS17, where the paper has 47%.",
    "Validation flows are set aside before any flow is added, so our counts are a fifth smaller "
    "than Table 4's.",
    "One dropout and one batch normalisation sit before the last of the three hidden layers.",
    "Figures 2 and 4 were not available, so the claims that the prose makes of them are judged.",
    "Table 4's last CICIDS17 column sums to 147,323, not the printed 147,296.",
)
_SAMPLE_CAVEAT = (
    "This sample is not the paper's split. It comes from a later release, with 13% benign flows "
    "against 79%, and no rare attack. Only claims that compare detectors and name no class or "
    "feature are judged. Their verdicts hold for this sample alone."
)
_COUNT_TOLERANCE = 0.1
_SCALED = "Ours are scaled up by a quarter, for the validation flows that we set aside."
_MACRO = "Macro-F1"
_TOTAL = "Total"
# Table 4's columns, and the regimes that stand for each.
_COUNT_COLUMNS = {
    "Baseline": (BASELINE,),
    "Attacked flows added": ("pgd",),
    "Counterfactuals added": _CF_READINGS,
}


def check(study: Study) -> Comparison:
    """On a sample, what depends on the paper's own flows is shown and not judged."""
    dataset = study.manifest.about.name
    paper = published()["al-essa"][dataset.removesuffix("-sample")]
    tables = (
        Table(
            "Table 5: F1 by class",
            f"The tolerance is {SCORE_TOLERANCE}. The last row is the mean of each column, which "
            "the paper does not print, so it is not counted.",
            "Class",
            tuple(_table5(study, paper["table5"])),
        ),
        Table(
            "Table 4: training flows",
            f"The tolerance is {_COUNT_TOLERANCE:.0%}. {_SCALED} Counts are not results, so they "
            "do not add to the score of agreement.",
            "Class",
            tuple(_table4(study, paper["table4"])),
            decimals=0,
        ),
    )
    orderings = tuple(_ordering_claims(study, paper["prose"]))
    named = (*_class_claims(study, paper["prose"]), *_feature_claims(study, paper["prose"]))
    if not dataset.endswith("-sample"):
        return Comparison(tables, (*orderings, *named))
    scores, counts = tables
    shown = (
        scores.not_comparable(
            "Not judged: F1 depends on how common a class is, in training and in testing. The last "
            "row is the mean of each column."
        ),
        counts.not_comparable(f"Not judged: the sample has other counts. {_SCALED}"),
    )
    return Comparison(shown, (*orderings, *map(_unjudged, named)), _SAMPLE_CAVEAT)


def _unjudged(claim: Claim) -> Claim:
    why = "It depends on the paper's class shares."
    return replace(claim, verdict=NOT_COMPARABLE, evidence=f"{why} {claim.evidence}")


def _f1(study: Study, row: str, regime: str) -> Array:
    scores = clean_scores(study, regime)
    return scores.macro_f1 if row == _MACRO else scores.f1[:, study.schema.classes.index(row)]


def _table5(study: Study, table: dict[str, list[float]]) -> Iterator[Cell]:
    rows = table | {_MACRO: np.mean(list(table.values()), 0).round(3).tolist()}
    for row, values in rows.items():
        for regime, theirs in zip(COLUMNS, values, strict=True):
            ours = trained(study, regime, partial(_f1, study, row))
            place = Place(row, title(regime))
            yield near(place, theirs, ours, SCORE_TOLERANCE, scored=row != _MACRO)


def _table4(study: Study, table: dict[str, list[int]]) -> Iterator[Cell]:
    def count(row: str, regime: str) -> Array:
        counts = training_counts(study, regime) / (1 - VALIDATION_SHARE)
        return counts.sum(1) if row == _TOTAL else counts[:, study.schema.classes.index(row)]

    for row, values in table.items():
        for (column, regimes), theirs in zip(_COUNT_COLUMNS.items(), values, strict=True):
            for regime in regimes:
                ours = trained(study, regime, partial(count, row))
                place = Place(row, column, title(regime) if len(regimes) > 1 else "")
                yield near(place, theirs, ours, _COUNT_TOLERANCE * theirs, scored=False)


def _over(
    study: Study,
    what: str,
    winners: list[str],
    losers: list[str],
    measures: dict[str, Callable[[str], Array]],
) -> Claim:
    def compare() -> Evidence:
        pairs = product(winners, losers, measures)
        return beats(
            {
                f"{title(a)} − {title(b)}, {name}": (measures[name](a), measures[name](b))
                for a, b, name in pairs
            }
        )

    return judged(study, [*winners, *losers], what, compare)


def _ordering_claims(study: Study, prose: dict[str, Any]) -> Iterator[Claim]:
    """Claims that set regimes against each other, and name no class or feature."""

    def metric(name: str) -> Callable[[str], Array]:
        return lambda regime: getattr(clean_scores(study, regime), name)

    def displacement(regime: str) -> Array:
        kind = REGIMES[regime].adds[0]
        return np.array(
            [
                study.read(kinds.ADDED_SUMMARY, kind, seed).displacement
                for seed in range(study.regimes[regime])
            ]
        )

    def moves_further(what: str, far: str, close: str) -> Claim:
        names = (ADDITIONS[REGIMES[each].adds[0]] for each in (far, close))
        difference = f"{' − '.join(names)}, displacement"
        return judged(
            study,
            [far, close],
            f"{what} (Figure 3)",
            lambda: beats({difference: (displacement(far), displacement(close))}),
        )

    macro = {"macro-F1": metric("macro_f1")}
    every = {"accuracy": metric("accuracy"), "weighted F1": metric("weighted_f1"), **macro}
    yield _over(
        study,
        f"{title('pgd')} and CF-Aug beat the baseline and {title('fgsm')} on accuracy, weighted F1 "
        "and macro-F1 (Figure 2)",
        ["pgd", "cf-aug"],
        [BASELINE, "fgsm"],
        every,
    )
    yield _over(
        study, "Every other detector improves on the baseline", list(COLUMNS[1:]), [BASELINE], every
    )
    if prose["cf_aug_has_best_macro_f1"]:
        for regime in _CF_READINGS:
            yield _over(study, f"{title(regime)} has the best macro-F1", [regime], _RIVALS, macro)
    yield moves_further("FGSM moves flows further than counterfactuals do", "fgsm", "cf-aug")
    yield moves_further("PGD moves flows further than FGSM does", "pgd", "fgsm")
    yield _over(
        study,
        "Attacked flows help more than as many noisy ones (our control)",
        ["fgsm", "pgd"],
        ["noise"],
        macro,
    )
    yield _over(
        study,
        "Adversarial training keeps the baseline's feature ranks better than CF-Aug",
        ["fgsm", "pgd"],
        ["cf-aug"],
        {"agreement": partial(agreement_with_baseline, study)},
    )
    yield _over(
        study,
        "CF-Aug's feature ranks are the most stable under attack",
        ["cf-aug"],
        _RIVALS,
        {"stability": partial(stability_under_attack, study)},
    )


def _class_claims(study: Study, prose: dict[str, Any]) -> Iterator[Claim]:
    classes = prose["cf_aug_wins"]
    for regime in _CF_READINGS:
        yield _over(
            study,
            f"{title(regime)} has the best F1 on {' and '.join(classes)}",
            [regime],
            _RIVALS,
            {name: partial(_f1, study, name) for name in classes},
        )


def _feature_claims(study: Study, prose: dict[str, Any]) -> Iterator[Claim]:
    features = study.encoder.features
    within = prose["leading_within"]

    def lead() -> Evidence:
        lists = []
        for seed in zip(*(importances(study, r) for r in prose["leading_in"]), strict=False):
            tops = [leading(features, values, within) for values in seed]
            lists.append([name for name in tops[0] if all(name in top for top in tops)])
        return includes(lists, prose["leading"])

    def places(regime: str, name: str) -> Array:
        by_seed = np.array([ranks(values) for values in importances(study, regime)])
        return np.nan_to_num(by_seed[:, features.index(name)], nan=len(features))

    def raised() -> Evidence:
        pairs = {
            f"the rise in places of {name}": (places(BASELINE, name), places("cf-aug", name))
            for name in prose["cf_aug_raises"]
        }
        return beats(pairs, one_seed_lead=np.inf)  # ranks shift between any two seeds

    yield judged(
        study,
        prose["leading_in"],
        f"{', '.join(prose['leading'])} are in the top {within} (Figure 4)",
        lead,
    )
    yield judged(
        study,
        [BASELINE, "cf-aug"],
        f"CF-Aug ranks {', '.join(prose['cf_aug_raises'])} higher",
        raised,
    )
