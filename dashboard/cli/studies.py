"""Commands that train, show and export studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dashboard.cli.output import (
    Json,
    Regime,
    StudyName,
    print_json,
    print_table,
    progress_bar,
    rate,
    say,
    tell,
)

if TYPE_CHECKING:
    from core.studies.store import Study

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
    from core.studies.request import Request
    from core.studies.running.runner import Progress, run_study
    from core.studies.running.workers import Workers

    wanted = tuple(part.strip().lower() for part in regimes.split(",") if part.strip())
    request = Request(dataset, recipe, wanted, seeds, epsilon, tune, max_parameters, name)
    workers, last = Workers(jobs, scheduler), Progress()
    with progress_bar() as update:

        def report(progress: Progress) -> None:
            nonlocal last
            for note in progress.notes[len(last.notes) :]:
                tell(note)
            last = progress
            update(progress.stage, progress.fraction, progress.detail)

        study = run_study(request, workers, report)
    tell(f"{last.computed} pieces computed, {last.reused} reused.")
    pieces = {"computed": last.computed, "reused": last.reused}
    (print_json if as_json else _print_study)(_described(study) | {"pieces": pieces})


def show(
    study: Annotated[str | None, Argument(help="Default: list the studies.")] = None,
    as_json: Json = False,
) -> None:
    """List the studies, or print one study's scores."""
    from core.studies.store import list_studies, open_study

    if study is not None:
        (print_json if as_json else _print_study)(_described(open_study(study)))
        return
    studies, problems = list_studies()
    for problem in problems.values():
        tell(problem)
    listed = [
        {
            "name": name,
            "dataset": s.manifest.about.name,
            "simulated": s.manifest.about.simulated,
            "recipe": s.recipe.name,
            "regimes": s.regimes,
        }
        for name, s in studies.items()
    ]
    if as_json:
        print_json({"studies": listed})
    elif not studies:
        say("No study yet. Try: hardsight train demo")
    else:
        rows = [(name, s.manifest.about.title, ", ".join(s.regimes)) for name, s in studies.items()]
        print_table(("study", "dataset", "regimes"), rows, left=3)


def export(
    study: StudyName,
    regime: Regime,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the three files.")],
) -> None:
    """Write a detector as model.keras, with test.npz and encoding.json."""
    from core.studies.live.export import export as write
    from core.studies.live.lab import open_lab
    from core.studies.store import open_study

    for path in write(open_lab(open_study(study)), regime, out):
        say(str(path))


def _described(study: "Study") -> dict[str, Any]:
    from core.studies.results.scores import describe_study
    from dashboard.words import study_warnings

    return describe_study(study) | {"warnings": study_warnings(study)}


def _print_study(study: dict[str, Any]) -> None:
    regimes, rows = study["regimes"], study["rows"]
    say(
        f"{study['name']}: {study['dataset']}{' (simulated)' * study['simulated']} under "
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
    say("")
    print_table(
        ("F1 of class", "support", *regimes),
        [
            (c, f"{n:,}", *(rate(r["f1"][c]) for r in regimes.values()))
            for c, n in study["support"].items()
        ],
    )
    for warning in study["warnings"]:
        say(f"\nWarning: {warning}")
    if study["unfinished"]:
        say("Train again to resume.")
