"""Commands that attack a trained detector."""

from pathlib import Path
from typing import Annotated

from typer import Option

import hardsight
from dashboard.cli.output import (
    Json,
    ModelSeed,
    Regime,
    StudyName,
    print_result,
    print_table,
    printing_beside,
    rate,
    say,
)

Epsilon = Annotated[float | None, Option(help="The attack radius. Default: the training radius.")]
ThreatName = Annotated[
    str | None, Option(help="unconstrained, numeric or realistic. Default: the recipe's.")
]
RowCount = Annotated[int | None, Option(help="Use a stratified sample of the test rows.")]


def attack(
    study: StudyName,
    regime: Regime,
    attack: Annotated[str, Option(help="fgsm, pgd, deepfool, cw, jsma, search or shaping.")],
    epsilon: Epsilon = None,
    threat: ThreatName = None,
    goal: Annotated[str, Option(help="mistake, or benign: attack flows must pass.")] = "mistake",
    source: Annotated[str | None, Option(metavar="REGIME", help="Transfer from this one.")] = None,
    engine: Annotated[str | None, Option(help="hardsight or art.")] = None,
    steps: Annotated[
        int | None, Option(help="Steps of PGD or DeepFool; queries of search.")
    ] = None,
    loss: Annotated[str, Option(help="cross-entropy or margin.")] = "cross-entropy",
    labels: Annotated[
        str | None, Option(help="Attack true labels, or predicted ones. Default: the recipe's.")
    ] = None,
    pad: Annotated[int, Option(metavar="BYTES", help="Shaping: the most padding.")] = 256,
    slow: Annotated[float, Option(metavar="FACTOR", help="Shaping: the most slow-down.")] = 4.0,
    packets: Annotated[str, Option(help="Shaping: pad all forward packets, or data.")] = "all",
    rows: RowCount = None,
    seed: Annotated[int, Option(min=0, max=2**31, help="For attacks that draw at random.")] = 0,
    model_seed: ModelSeed = 0,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Save the changed flows.")] = None,
    as_json: Json = False,
) -> None:
    """Run one attack on the test rows."""
    opened = hardsight.open_study(study)
    with printing_beside(out, as_json):
        found = opened.attack(
            regime,
            attack,
            epsilon=epsilon,
            threat=threat,
            goal=goal,
            source=source,
            engine=engine,
            steps=steps,
            loss=loss,
            labels=labels,
            pad=pad,
            slow=slow,
            packets=packets,
            rows=rows,
            seed=seed,
            model_seed=model_seed,
            out=out,
        )
        if as_json:
            print_result(found)
        else:
            _print_attack(found, opened.simulated)


def _print_attack(found: hardsight.AttackResult, simulated: bool) -> None:
    say(
        f"{found.regime} under {found.setting}: {_rows(found.rows, simulated)} in "
        f"{found.seconds:.2f} s\n"
    )
    names = {
        "accuracy": "accuracy",
        "evasion_rate": "attacks passing as benign",
        "mix_up_rate": "attacks taken for another",
        "false_alarm_rate": "false alarms",
    }
    print_table(
        ("", "clean", "attacked"),
        [
            (title, rate(getattr(found, f"clean_{key}")), rate(getattr(found, key)))
            for key, title in names.items()
        ],
    )
    if found.epsilon is None and found.attack != "shaping":
        say(f"\nMedian L2 distance of the changed rows: {found.median_l2_distance:.4f}")
    for warning in found.warnings:
        say(f"Warning: {warning}")


def audit(
    study: StudyName,
    regime: Regime,
    epsilon: Epsilon = None,
    threat: ThreatName = None,
    rows: RowCount = None,
    model_seed: ModelSeed = 0,
    as_json: Json = False,
) -> None:
    """Bound a detector's robustness: the worst of many attacks, and a proof."""
    opened = hardsight.open_study(study)
    found = opened.audit(regime, epsilon=epsilon, threat=threat, rows=rows, model_seed=model_seed)
    if as_json:
        print_result(found)
        return
    say(
        f"{regime} at epsilon {found.epsilon:g} under {found.threat}: "
        f"{_rows(found.rows, opened.simulated)} in {found.seconds:.1f} s\n"
    )
    accuracy = (found.clean_accuracy, found.robust_accuracy, found.certified_accuracy)
    evasion = (found.clean_evasion_rate, found.evasion_rate, found.certified_evasion_rate)
    print_table(
        ("", "clean", "worst found", "proven bound"),
        [
            ("accuracy", *map(rate, accuracy)),
            ("attacks passing as benign", *map(rate, evasion)),
            ("false alarms", rate(found.false_alarm_rate), "", ""),
        ],
    )
    if 0 < found.certified_rows < found.rows:
        say(f"\nThe bounds are estimated from proofs on a sample of {found.certified_rows:,} rows.")
    for warning in found.warnings:
        say(f"Warning: {warning}")


def _rows(count: int, simulated: bool) -> str:
    return f"{count:,} simulated rows" if simulated else f"{count:,} rows"
