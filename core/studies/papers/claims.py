"""A paper's claim, judged on our seeds: supported, contradicted or inconclusive."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.metrics import Estimate, differences, margin_of_error
from core.records import Array
from core.studies.papers.checks import NOT_COMPARABLE, SHARED_AT_LEAST, lacking
from core.studies.store import Study

SUPPORTED = "Supported"
CONTRADICTED = "Contradicted"
INCONCLUSIVE = "Inconclusive"
VERDICTS = (SUPPORTED, CONTRADICTED, INCONCLUSIVE)
ONE_SEED_LEAD = 0.05
CLAIM_RULE = (
    "Supported: every difference that the claim needs has its 95% interval above zero. "
    "Contradicted: one has its interval below zero, after widening it for the number of "
    "differences. Inconclusive: neither, which is no evidence against the claim. One seed gives no "
    f"interval, so a difference must then exceed {ONE_SEED_LEAD}. A list of features is supported "
    f"if every seed has {SHARED_AT_LEAST:.0%} of it, and contradicted if none has half."
)


@dataclass(frozen=True)
class Evidence:
    verdict: str
    text: str


@dataclass(frozen=True)
class Claim:
    what: str
    verdict: str
    evidence: str


def judged(study: Study, regimes: Iterable[str], what: str, judge: Callable[[], Evidence]) -> Claim:
    """The claim with its verdict. `judge` is called only if `regimes` are trained."""
    if why := lacking(study, regimes):
        return Claim(what, NOT_COMPARABLE, why)
    evidence = judge()
    return Claim(what, evidence.verdict, evidence.text)


def beats(
    pairs: Mapping[str, tuple[Array, Array]], one_seed_lead: float = ONE_SEED_LEAD
) -> Evidence:
    """The claim that, in every named pair of values by seed, the first is above the second.

    Support needs all pairs at once, so plain intervals do. One pair is enough to contradict, so
    that pair's interval allows for how many there are.
    """
    leads = {}
    verdicts = {}
    for name, pair in pairs.items():
        gaps = differences(*pair)
        if np.isnan(gaps).any():
            return Evidence(NOT_COMPARABLE, f"The study has no result for {name}.")
        lead = Estimate.of(gaps)
        widened = float(margin_of_error(gaps, len(pairs)))
        above, below = (lead.margin, widened) if len(gaps) > 1 else (one_seed_lead, one_seed_lead)
        leads[name] = lead
        verdicts[name] = _verdict(lead.mean > above, lead.mean < -below)
    counts = Counter(verdicts.values())
    verdict = _verdict(counts[SUPPORTED] == len(pairs), counts[CONTRADICTED] > 0)
    deciding = min((n for n in pairs if verdicts[n] == verdict), key=lambda n: leads[n].mean)
    spec = "+.4f" if abs(leads[deciding].mean) < 0.005 else "+.3f"
    text = f"{deciding} is {_written(leads[deciding], spec)}"
    if len(pairs) > 1:
        text = (
            f"Of {len(pairs)} differences, {counts[SUPPORTED]} for, {counts[CONTRADICTED]} against "
            f"and {counts[INCONCLUSIVE]} unclear. Weakest: {text}"
        )
    return Evidence(verdict, text)


def stays_near(name: str, values: Array, target: float, tolerance: float) -> Evidence:
    """The claim that a share is `target`: its interval lies within `tolerance`, or outside it."""
    if np.isnan(values).any():
        return Evidence(NOT_COMPARABLE, "The study has no such result.")
    ours = Estimate.of(values)
    gap = abs(ours.mean - target)
    margin = float(np.nan_to_num(ours.margin))
    return Evidence(
        _verdict(gap + margin <= tolerance, gap - margin > tolerance),
        f"{name}: {_written(ours, '.1%')}, against {target:.0%} give or take "
        f"{100 * tolerance:g} points",
    )


def includes(lists: Sequence[Sequence[str]], theirs: Sequence[str]) -> Evidence:
    """The claim that `theirs` are among the leading features. `lists` has ours, one a seed."""
    found = [sum(name in ours for name in theirs) for ours in lists]
    fewest = min(found)
    most = max(found)
    text = f"Ours has {most} of {len(theirs)}"
    if fewest < most:
        text = f"Ours has {fewest} to {most} of {len(theirs)}, by seed"
    if never := [name for name in theirs if not any(name in ours for ours in lists)]:
        text += f", and lacks {', '.join(never)}"
    return Evidence(_verdict(fewest >= SHARED_AT_LEAST * len(theirs), most < len(theirs) / 2), text)


def _verdict(supported: bool, contradicted: bool) -> str:
    if supported:
        return SUPPORTED
    return CONTRADICTED if contradicted else INCONCLUSIVE


def _written(value: Estimate, spec: str) -> str:
    mean = format(value.mean, spec)
    return mean if np.isnan(value.margin) else f"{mean} ± {value.margin:{spec.lstrip('+')}}"
