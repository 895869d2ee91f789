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
    CLAIM_RULE,
    SCORE_TOLERANCE,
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


def check(study: Study) -> list[Checked]:
    dataset = study.manifest.about.name
    paper = published()["al-essa"][dataset.removesuffix("-sample")]
    found = [
        Checked(
            "Table 5: F1 by class",
            f"Agrees within {SCORE_TOLERANCE}. The paper's macro-F1 is the mean of its column.",
            tuple(_table5(study, paper)),
        ),
        Checked(
            "Table 4: training rows",
            f"Agrees within {_COUNT_TOLERANCE:.0%}. Ours are scaled up by a quarter, for the "
            "validation rows that we set aside.",
            tuple(_table4(study, paper)),
        ),
        Checked(
            "Claims",
            CLAIM_RULE,
            (*_score_claims(study, paper["prose"]), *_rank_claims(study, paper["prose"])),
        ),
    ]
    if dataset.endswith("-sample"):
        return [
            each.not_comparable("A sample of another release, with other class shares.")
            for each in found
        ]
    return found


def _table5(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    rows = {
        "Macro-F1": np.mean(list(paper["table5"].values()), 0).round(3).tolist(),
        **paper["table5"],
    }

    def compare(regime: str, row: str, theirs: float) -> Any:
        scores = clean_scores(study, regime)
        ours = (
            scores.macro_f1 if row == "Macro-F1" else scores.f1[:, study.schema.classes.index(row)]
        )
        return near(ours, theirs, SCORE_TOLERANCE)

    for row, values in rows.items():
        for regime, theirs in zip(COLUMNS, values, strict=True):
            yield needing(
                study,
                [regime],
                f"{row}, {title(regime)}",
                theirs,
                partial(compare, regime, row, theirs),
            )


def _table4(study: Study, paper: dict[str, Any]) -> Iterator[Check]:
    def compare(regime: str, name: str, theirs: float) -> Any:
        counts = training_counts(study, regime)
        ours = counts[:, study.schema.classes.index(name)] / (1 - VALIDATION_SHARE)
        return near(ours, theirs, _COUNT_TOLERANCE * theirs)

    for (regime, column), name in product(
        {BASELINE: 0, "pgd": 1, "cf-aug": 2, "cf-flip": 2}.items(), paper["table4"]
    ):
        theirs = paper["table4"][name][column]
        yield needing(
            study,
            [regime],
            f"{name}, {title(regime)}",
            theirs,
            partial(compare, regime, name, theirs),
        )


def _over(
    study: Study,
    what: str,
    winners: list[str],
    losers: list[str],
    measures: dict[str, Callable[[str], Array]],
    theirs: str = "Claimed",
) -> Check:
    def compare() -> Any:
        pairs = product(winners, losers, measures)
        return beats(
            {
                f"{title(a)} − {title(b)}, {name}": (measures[name](a), measures[name](b))
                for a, b, name in pairs
            }
        )

    return needing(study, [*winners, *losers], what, theirs, compare)


def _score_claims(study: Study, prose: dict[str, Any]) -> Iterator[Check]:
    def metric(name: str) -> Callable[[str], Array]:
        return lambda regime: getattr(clean_scores(study, regime), name)

    def f1(name: str) -> Callable[[str], Array]:
        return lambda regime: clean_scores(study, regime).f1[:, study.schema.classes.index(name)]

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
            {name: f1(name) for name in rare},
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
        "Implied",
    )


def _rank_claims(study: Study, prose: dict[str, Any]) -> Iterator[Check]:
    features = study.encoder.features
    within = prose["leading_within"]

    def mean(regime: str) -> Array:
        return importances(study, regime).mean(0)

    def lead() -> Any:
        tops = [leading(features, mean(regime), within) for regime in prose["leading_in"]]
        return shared(
            [name for name in tops[0] if all(name in top for top in tops)], prose["leading"]
        )

    def raised() -> tuple[str, bool, str]:
        before, after = (
            np.nan_to_num(ranks(mean(regime)), nan=len(features)).astype(int)
            for regime in (BASELINE, "cf-aug")
        )
        moves = {
            name: (before[features.index(name)], after[features.index(name)])
            for name in prose["cf_aug_raises"]
        }
        rise = sum(new < old for old, new in moves.values())
        return (
            f"{rise} of {len(moves)} rise",
            rise == len(moves),
            "; ".join(f"{n} {old} to {new}" for n, (old, new) in moves.items()),
        )

    yield needing(
        study,
        prose["leading_in"],
        f"{', '.join(prose['leading'])} are in the top {within} (Figure 4)",
        "Claimed",
        lead,
    )
    yield needing(
        study,
        ["cf-aug"],
        f"CF-Aug ranks {', '.join(prose['cf_aug_raises'])} higher",
        "Claimed",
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
