"""The command that runs one attack."""

from pathlib import Path
from typing import Annotated

from typer import Option

import hardsight
from dashboard.cli.output import (
    Json,
    ModelSeed,
    Regime,
    StudyName,
    counted_rows,
    print_result,
    print_table,
    printing_beside,
    rate,
    say,
)
from dashboard.cli.threats import (
    Attacker,
    Epsilon,
    Extra,
    Pad,
    RowCount,
    Sets,
    Slow,
    ThreatName,
)


def attack(
    study: StudyName,
    regime: Regime,
    attack: Annotated[
        str, Option(help="fgsm, pgd, deepfool, cw, jsma, search, query, exact or shaping.")
    ],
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
    attacker: Attacker = None,
    pad: Pad = None,
    slow: Slow = None,
    extra: Extra = None,
    sets: Sets = None,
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
            attacker=attacker,
            pad=pad,
            slow=slow,
            extra=extra,
            sets=sets or (),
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
        f"{found.regime} under {found.setting}: {counted_rows(found.rows, simulated)} in "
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
    if found.epsilon is None and found.threat != "shaping":
        say(f"\nMedian L2 distance of the changed rows: {found.median_l2_distance:.4f}")
    for warning in found.warnings:
        say(f"Warning: {warning}")
