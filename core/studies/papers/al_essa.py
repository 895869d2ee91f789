"""Al-Essa et al. (2026): adversarial training against counterfactual augmentation."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from core.data.splits import VALIDATION_SHARE
from core.explain.ranks import ranks
from core.models.regimes import BASELINE, REGIMES, title
from core.records import Array
from core.studies.papers.checks import (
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
READINGS = (
    'PGD\'s "step size" of 10 is read as 10 steps, each of 2.5 × radius / steps.',
    "The text keeps a counterfactual's label, but Table 4 takes U2R from 11 rows to 466, which "
    "that cannot give. CF-Aug keeps the label; CF-Flip takes the flipped class.",
    "No generator or distance limit is named. Ours searches by encoded L1 distance under the "
    "dataset's rules, with the limit that yields the paper's 16% of training rows.",
    "Validation rows are set aside before any row is added, so our counts are a fifth smaller "
    "than Table 4's.",
    "One dropout and one batch normalisation sit before the last of the three hidden layers.",
    "Figures 2 and 4 were not available, so the claims that the prose makes of them are judged.",
    "Table 4's last CICIDS17 column sums to 147,323, not the printed 147,296.",
)
_COUNT_TOLERANCE = 0.1
_MACRO = "Macro-F1"
_TOTAL = "Total"
# Table 4's columns, and the regimes that stand for each.
_COUNT_COLUMNS = {
    "Baseline": (BASELINE,),
    "Adversarial rows added": ("pgd",),
    "Counterfactuals added": ("cf-aug", "cf-flip"),
}


def check(study: Study) -> Comparison:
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
            "Table 4: training rows",
            f"The tolerance is {_COUNT_TOLERANCE:.0%}. Ours are scaled up by a quarter, for the "
            "validation rows that we set aside. Row counts are not results, so they do not add to "
            "the score of agreement.",
            "Class",
            tuple(_table4(study, paper["table4"])),
            decimals=0,
        ),
    )
    claims = (*_score_claims(study, paper["prose"]), *_rank_claims(study, paper["prose"]))
    found = Comparison(tables, claims)
    if dataset.endswith("-sample"):
        return found.not_comparable("It is a sample of another release, with other class shares.")
    return found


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


def _score_claims(study: Study, prose: dict[str, Any]) -> Iterator[Claim]:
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

    macro = {"macro-F1": metric("macro_f1")}
    every = {"accuracy": metric("accuracy"), "weighted F1": metric("weighted_f1"), **macro}
    rare = prose["cf_aug_wins"]
    others = list(COLUMNS[:3])
    yield _over(
        study,
        "PGD and CF-Aug beat the baseline and FGSM on all three scores (Figure 2)",
        ["pgd", "cf-aug"],
        [BASELINE, "fgsm"],
        every,
    )
    yield _over(
        study, "Every regime improves on the baseline", list(COLUMNS[1:]), [BASELINE], every
    )
    for regime in ("cf-aug", "cf-flip"):
        yield _over(study, f"{title(regime)} has the best macro-F1", [regime], others, macro)
        yield _over(
            study,
            f"{title(regime)} has the best F1 on {' and '.join(rare)}",
            [regime],
            others,
            {name: partial(_f1, study, name) for name in rare},
        )
    yield _over(
        study,
        "FGSM rows move further than counterfactuals (Figure 3)",
        ["fgsm"],
        ["cf-aug"],
        {"displacement": displacement},
    )
    yield _over(
        study,
        "PGD rows move further than FGSM rows (Figure 3)",
        ["pgd"],
        ["fgsm"],
        {"displacement": displacement},
    )
    yield _over(
        study,
        "Adversarial rows help more than as many noisy ones (our control)",
        ["fgsm", "pgd"],
        ["noise"],
        macro,
    )


def _rank_claims(study: Study, prose: dict[str, Any]) -> Iterator[Claim]:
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
    yield _over(
        study,
        "Adversarial training keeps the baseline's ranks better than CF-Aug",
        ["fgsm", "pgd"],
        ["cf-aug"],
        {"agreement": partial(agreement_with_baseline, study)},
    )
    yield _over(
        study,
        "CF-Aug's ranks are the most stable under attack",
        ["cf-aug"],
        list(COLUMNS[:3]),
        {"stability": partial(stability_under_attack, study)},
    )
