"""Commands that train, show and export studies."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hardsight
from dashboard.cli.output import (
    Json,
    ModelSeed,
    Regime,
    StudyName,
    print_json,
    print_table,
    progress_bar,
    rate,
    say,
    tell,
)
from dashboard.cli.threats import Attacker

_COLUMNS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "weighted_f1": "weighted F1",
    "false_alarm_rate": "false alarms",
    "robust_accuracy": "audited",
    "certified_accuracy": "proven",
}


def train(
    dataset: Annotated[str, Argument(help="See 'hardsight data list'.")],
    recipe: Annotated[str, Option(help="recommended, al-essa or sauka.")] = "recommended",
    regimes: Annotated[str, Option(help="Comma-separated. Default: the recipe's.")] = "",
    seeds: Annotated[int, Option(help="How many seeds to train each regime with.")] = 1,
    epsilon: Annotated[
        float | None, Option(help="The training radius. Default: the recipe's.")
    ] = None,
    threat: Annotated[
        str | None, Option(help="What to train against, such as shaping. Default: the recipe's.")
    ] = None,
    attacker: Attacker = None,
    layers: Annotated[
        str | None, Option(help="The hidden layers' sizes, such as 128,64. Default: the recipe's.")
    ] = None,
    learning_rate: Annotated[float | None, Option(help="Default: the recipe's.")] = None,
    robust_weight: Annotated[
        float | None, Option(help="The share of a robust regime's loss taken under attack.")
    ] = None,
    all_rows: Annotated[
        bool, Option("--all-rows", help="Never sample a very large training set.")
    ] = False,
    tune: Annotated[int, Option(metavar="TRIALS", help="Tune the network first.")] = 0,
    max_parameters: Annotated[
        int | None, Option(help="Tune only networks up to this size.")
    ] = None,
    name: Annotated[str | None, Option(metavar="STUDY", help="Default: DATASET-RECIPE.")] = None,
    jobs: Annotated[int | None, Option(help="Worker processes. Default: a thread a core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a study, or extend or resume it. Nothing finished is done twice."""
    last = hardsight.Progress()
    # The table below ends with the study's warnings.
    with progress_bar() as update, warnings.catch_warnings():
        warnings.simplefilter("ignore", hardsight.HardsightWarning)

        def report(progress: hardsight.Progress) -> None:
            nonlocal last
            for note in progress.notes[len(last.notes) :]:
                tell(note)
            last = progress
            update(progress.stage, progress.fraction, progress.detail)

        study = hardsight.train(
            dataset,
            recipe=recipe,
            regimes=_items(regimes.lower()),
            seeds=seeds,
            epsilon=epsilon,
            threat=threat,
            attacker=attacker,
            layers=None if layers is None else _sizes(layers),
            learning_rate=learning_rate,
            robust_weight=robust_weight,
            all_rows=all_rows,
            tune=tune,
            max_parameters=max_parameters,
            name=name,
            jobs=jobs,
            scheduler=scheduler,
            on_progress=report,
        )
    tell(f"{last.computed} pieces computed, {last.reused} reused.")
    pieces = {"computed": last.computed, "reused": last.reused}
    (print_json if as_json else _print_study)(study.describe() | {"pieces": pieces})


def show(
    study: Annotated[str | None, Argument(help="Default: list the studies.")] = None,
    as_json: Json = False,
) -> None:
    """List the studies, or print one study's scores."""
    if study is not None:
        (print_json if as_json else _print_study)(hardsight.open_study(study).describe())
        return
    with warnings.catch_warnings(record=True, action="always") as problems:
        studies = hardsight.studies()
    for problem in problems:
        tell(str(problem.message))
    if as_json:
        keys = ("name", "dataset", "simulated", "recipe", "regimes")
        print_json({"studies": [{key: getattr(each, key) for key in keys} for each in studies]})
    elif not studies:
        say("No study yet. Try: hardsight train demo")
    else:
        rows = [(each.name, each.dataset_title, ", ".join(each.regimes)) for each in studies]
        print_table(("study", "dataset", "regimes"), rows, left=3)


def export(
    study: StudyName,
    regime: Regime,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the three files.")],
    budget: Annotated[
        float | None, Option(help="Also give the threshold for this false-alarm rate, up to 0.1.")
    ] = None,
    model_seed: ModelSeed = 0,
) -> None:
    """Write a detector as model.keras or trees.json, with test.npz and encoding.json."""
    opened = hardsight.open_study(study)
    for path in opened.export(regime, out, budget=budget, model_seed=model_seed):
        say(str(path))


def _items(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _sizes(text: str) -> list[int]:
    if not all(part.isdecimal() for part in _items(text)):
        raise hardsight.HardsightError(f"Layers are whole numbers, such as 128,64, not '{text}'.")
    return [int(part) for part in _items(text)]


def _print_study(study: dict[str, Any]) -> None:
    regimes = study["regimes"]
    rows = study["rows"]
    simulated = " (simulated)" if study["simulated"] else ""
    say(
        f"{study['name']}: {study['dataset']}{simulated} under "
        f"{study['recipe']}; {rows['train']:,} training, {rows['validation']:,} validation and "
        f"{rows['test']:,} test rows.\n"
    )
    print_table(
        ("regime", "seeds", *_COLUMNS.values()),
        [
            (
                name,
                each["seeds"],
                *(rate(each[key], each["intervals"].get(key)) for key in _COLUMNS),
            )
            for name, each in regimes.items()
        ],
    )
    say(f"\nAudited and proven: accuracy at epsilon {study['epsilon']:g} under {study['threat']}.")
    if sampled := [name for name, each in regimes.items() if each["audited_rows"] < rows["test"]]:
        say(f"Audited on a sample of the test rows: {', '.join(sampled)}.")
    if sampled := [n for n, e in regimes.items() if 0 < e["certified_rows"] < e["audited_rows"]]:
        say(f"Proofs estimated from a sample: {', '.join(sampled)}.")
    if unproven := [name for name, each in regimes.items() if each["certified_accuracy"] is None]:
        say(f"No proof, so the audited figure may be too kind: {', '.join(unproven)}.")
    if alerting := [name for name, each in regimes.items() if each["alerts_only"]]:
        say(f"Judged as alert or no alert, so not comparable: {', '.join(alerting)}.")
    say("")
    print_table(
        ("F1 of class", "support", *regimes),
        [
            (c, f"{n:,}", *(rate(r["f1"][c]) for r in regimes.values()))
            for c, n in study["support"].items()
        ],
    )
    if study["real_attacker"]:
        _print_decision(study["real_attacker"])
    for warning in study["warnings"]:
        say(f"\nWarning: {warning}")
    if study["unfinished"]:
        say("Train again to resume.")


def _print_decision(decision: dict[str, Any]) -> None:
    columns = {
        "clean_detection_rate": "unchanged",
        "detection_rate": f"{decision['attacker']} attacker",
        "certified_detection_rate": "proven",
        "false_alarm_rate": "false alarms",
    }
    say("")
    print_table(
        ("attacks caught", *columns.values()),
        [(name, *(rate(each[k]) for k in columns)) for name, each in decision["regimes"].items()],
    )
    advice = f"deploy {decision['advised']}" if decision["advised"] else "none can be advised"
    say(f"\nAt a false-alarm budget of {100 * decision['budget']:g}%, {advice}.")
    for warning in decision["warnings"]:
        say(f"Warning: {warning}")
