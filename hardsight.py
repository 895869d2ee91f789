"""Hardsight from Python: import flows, train detectors, and attack, audit and compare them.

    study = hardsight.train("demo", regimes=["certified"], seeds=3)
    study.scores()
    study.audit("certified")

A mistake raises `HardsightError`. What must be known before trusting a result is in its
`warnings`, or else issued as a `HardsightWarning`. Heavy libraries load when they are first needed.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Mapping
from importlib import metadata, util
from ipaddress import IPv4Network, IPv6Network
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

for _package in ("core", "dashboard"):
    _found = util.find_spec(_package)
    if _found and _found.origin and Path(_found.origin).parent != Path(__file__).parent / _package:
        raise ImportError(
            f"Hardsight has a package named '{_package}', but {_found.origin} is found first. "
            "Rename that one, or run from another folder."
        )

from core.data.builtin.sources import MissingDataError
from core.data.importing.summary import ImportResult
from core.errors import HardsightError, HardsightWarning
from core.studies import store
from core.studies.live import attack, audit, moves
from core.studies.live.attack_request import OWN, AttackRequest
from core.studies.live.audit import AuditRequest, AuditResult
from core.studies.live.lab import Lab, open_lab
from core.studies.live.moves import MoveResult, MovesResult
from core.studies.live.outcome import AttackResult
from core.studies.live.tally import ScoreResult
from core.studies.live.threats import LeverChoices
from core.studies.request import Request
from core.studies.results.description import describe_decision, describe_study, seed_scores
from core.studies.running.runner import Progress, run_own_regime, run_study
from core.studies.running.workers import Workers
from core.studies.store import OwnModelCard
from dashboard.words import PROOF_COVERS, study_warnings

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from plotly.graph_objects import Figure

__all__ = [
    "PROOF_COVERS",
    "AttackResult",
    "AuditResult",
    "HardsightError",
    "HardsightWarning",
    "ImportResult",
    "MissingDataError",
    "MoveResult",
    "MovesResult",
    "OwnModelCard",
    "Progress",
    "ScoreResult",
    "Study",
    "add_dataset",
    "datasets",
    "fetch_dataset",
    "open_study",
    "serve",
    "studies",
    "train",
    "version",
]

FilePath: TypeAlias = "str | PathLike[str]"
Flows: TypeAlias = "pd.DataFrame | FilePath | Iterable[pd.DataFrame | FilePath]"
OnProgress: TypeAlias = "Callable[[Progress], object]"


def version() -> str:
    return metadata.version("hardsight")


def datasets() -> pd.DataFrame:
    """Every dataset, indexed by name: `title`, `present`, `built_in` and `simulated`."""
    import pandas as pd

    from core.data.catalog import list_datasets

    rows = {
        name: (each.about.title, each.present, each.built_in, each.about.simulated)
        for name, each in list_datasets().items()
    }
    columns = ["title", "present", "built_in", "simulated"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("name")


def fetch_dataset(name: str, on_progress: Callable[[str, float], object] | None = None) -> None:
    """Download a built-in dataset. `on_progress` gets a file's name and the share that has come."""
    from core.data.catalog import fetch_built_in

    fetch_built_in(name, on_progress or (lambda *_: None))


def add_dataset(
    name: str,
    flows: Flows = (),
    *,
    label: str | None = None,
    benign: object = (),
    labelled: Mapping[str, Flows] | None = None,
    attack_from: str | Iterable[str] | Mapping[str, str | Iterable[str]] = (),
    rename: Mapping[Any, str] | Iterable[str] = (),
    roles: Mapping[str, str] | None = None,
    test: Flows = (),
    drop: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    split_time: str | None = None,
    split_by: str | None = None,
    decimal: str | None = None,
    columns: Iterable[str] = (),
    replace: bool = False,
) -> ImportResult:
    """Import flows from DataFrames or files, and say what became of them.

    Labels come from the column `label`; from `labelled`, which maps a label to the files whose
    every flow has it; or from `attack_from`, the attackers' addresses or networks, alone or by
    label. `benign` is the label of harmless traffic, or several: `*` stands for any text, and ""
    is the blank label. `rename` maps labels, or such patterns, to classes.

    `roles` says what a sender can do to a feature: `fixed`, `up`, `down` or `free`. `keep` names
    columns to use although they look like identifiers or second labels. The test rows are `test`,
    the latest by `split_time`, whole groups by `split_by`, or else a random fifth. `columns` are
    the names for files without a header.
    """
    from core.data.importing import addresses, class_map, drafting, gathering, stored
    from core.data.importing.choices import arrange_sources

    folder = stored.free_folder(name, replace)
    tests = _sources(test)
    by_label = {str(each): _sources(own) for each, own in (labelled or {}).items()}
    sources, file_labels = arrange_sources(_sources(flows), by_label, tests)
    if isinstance(attack_from, Mapping):
        attack_from = [f"{key}={one}" for key, own in attack_from.items() for one in _texts(own)]
    if isinstance(rename, Mapping):
        renames = {str(old): str(new) for old, new in rename.items()}
    else:
        renames = class_map.parse_renames(_names(rename))
    choices = drafting.Choices(
        label=label,
        benign=_texts(benign),
        drop=_names(drop),
        keep=_names(keep),
        split_time=split_time,
        split_by=split_by,
        test_files=len(tests),
        file_labels=file_labels,
        attackers=addresses.parse_attackers(_texts(attack_from)),
        renames=renames,
        roles=dict(roles or {}),
    )
    found = gathering.gather(sources, decimal, _column_names(columns))
    draft = drafting.make_draft(name, found, choices)
    return ImportResult.of(stored.save_imported(draft, None, replace), folder / stored.SCHEMA)


def train(
    dataset: str,
    *,
    recipe: str = "recommended",
    regimes: str | Iterable[str] = (),
    seeds: int = 1,
    epsilon: float | None = None,
    threat: str | None = None,
    attacker: str | None = None,
    layers: Iterable[int] | None = None,
    learning_rate: float | None = None,
    robust_weight: float | None = None,
    all_rows: bool = False,
    tune: int = 0,
    max_parameters: int | None = None,
    name: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
) -> Study:
    """Train a study, or extend or resume it. Nothing that is finished is done twice.

    What is left out comes from the recipe, and the baseline is always trained. `epsilon` is the
    training radius, `layers` the hidden layers' sizes, and `robust_weight` the share of the loss
    that `hardened` and `certified` take under attack. `tune` is a number of trials. Work runs on
    threads, in `jobs` processes, or on the Dask cluster at `scheduler`. `threat` is what the
    regimes train against, and `attacker` whose levers `shaping`, `shaped` and `monotone` allow for.
    With `all_rows`, the recommended recipe does not sample a very large training set.
    """
    request = Request(
        dataset,
        recipe=recipe,
        regimes=_names(regimes),
        seeds=seeds,
        epsilon=epsilon,
        tune=tune,
        max_parameters=max_parameters,
        name=name,
        layers=None if layers is None else tuple(layers),
        learning_rate=learning_rate,
        robust_weight=robust_weight,
        all_rows=all_rows,
        threat=threat,
        attacker=attacker,
    )
    study = Study(run_study(request, Workers(jobs, scheduler), on_progress).folder)
    _warn(study.warnings)
    return study


def studies() -> list[Study]:
    """Your own studies, then the shipped ones. One that does not open is warned of."""
    found, problems = store.list_studies()
    _warn(problems.values())
    return [Study(study.folder) for study in found.values()]


def open_study(name: str) -> Study:
    return Study(store.open_study(name).folder)


def serve(
    host: str = "127.0.0.1",
    port: int | None = None,
    *,
    share: str | Iterable[str] = (),
    headless: bool = False,
) -> None:
    """Serve the dashboard until interrupted. Any host but loopback needs studies to `share`."""
    from dashboard import server

    server.serve(host, port, list(_names(share)), headless)


class Study:
    """One dataset under one recipe: its regimes over its seeds. It follows what is on disk.

    Methods that use one model take its `model_seed`, counted from 0.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __repr__(self) -> str:
        return f"<hardsight.Study {self.name}: {', '.join(self.regimes)}>"

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def dataset(self) -> str:
        return self._stored.manifest.about.name

    @property
    def dataset_title(self) -> str:
        return self._stored.manifest.about.title

    @property
    def simulated(self) -> bool:
        return self._stored.manifest.about.simulated

    @property
    def recipe(self) -> str:
        return self._stored.recipe.name

    @property
    def regimes(self) -> dict[str, int]:
        """Each regime that has results, and over how many seeds."""
        return dict(self._stored.regimes)

    @property
    def warnings(self) -> list[str]:
        """Which regimes have collapsed or are unfinished."""
        return study_warnings(self._stored)

    def describe(self) -> dict[str, Any]:
        """Its settings and scores as plain values: what `hardsight show --json` prints."""
        return describe_study(self._stored) | {"warnings": self.warnings}

    def scores(self, epsilon: float | None = None) -> pd.DataFrame:
        """One row for each regime and seed: clean, under the stored audit, and proven.

        `epsilon` is one of the stored radii; by default the training radius.
        """
        import pandas as pd

        return pd.DataFrame(
            {"regime": regime, **row}
            for regime in self.regimes
            for row in seed_scores(self._stored, regime, epsilon)
        )

    def decision(self, budget: float | None = None, attacker: str | None = None) -> dict[str, Any]:
        """What to deploy against the real attacker, at one of the stored false-alarm budgets."""
        return describe_decision(self._stored, budget, attacker)

    def figure(self, name: str, epsilon: float | None = None) -> Figure:
        """One of the pages' charts by name, such as `attacked`, `confusion` or `bands`."""
        from dashboard.figures.named import named_figure

        return named_figure(self._stored, name, epsilon)

    def flows(self, split: Literal["train", "validation", "test"] = "test") -> pd.DataFrame:
        """The split's flows in raw units, with their `label`, indexed by their position in it."""
        from core.studies.live.own_flows import split_frame

        return split_frame(self._lab(), split)

    def encode(self, flows: pd.DataFrame) -> np.ndarray:
        """The flows as the networks see them: float32 in [0, 1], of shape (rows, columns)."""
        from core.studies.live.own_flows import read_flows

        return self._stored.encoder.encode(read_flows(self._stored, flows).raw)

    def keras_model(self, regime: str, *, model_seed: int = 0) -> Any:
        """The regime's network as a Keras model, from encoded flows to logits."""
        from core.studies.live.export import network_of

        return network_of(self._stored, regime, model_seed).to_keras()

    def attack(
        self,
        regime: str,
        name: str,
        *,
        epsilon: float | None = None,
        threat: str | None = None,
        goal: str = "mistake",
        source: str | None = None,
        engine: str | None = None,
        steps: int | None = None,
        loss: str = "cross-entropy",
        labels: str | None = None,
        attacker: str | None = None,
        pad: int | None = None,
        slow: float | None = None,
        extra: int | None = None,
        sets: str | Iterable[str] = (),
        packets: str = "all",
        rows: int | None = None,
        seed: int = 0,
        model_seed: int = 0,
        out: FilePath | None = None,
    ) -> AttackResult:
        """Run the attack `name` on the test flows, or on a stratified sample of `rows` of them.

        What is None comes from the recipe. `source` is a regime to transfer the attack from, and
        `seed` drives attacks that draw at random. `out` is a CSV file for the changed flows. The
        levers are as in `audit`.
        """
        request = AttackRequest(
            regime,
            name.lower(),
            epsilon=epsilon,
            threat=threat,
            source=source,
            engine=engine,
            steps=steps,
            goal=goal,
            loss=loss,
            rows=rows,
            seed=seed,
            levers=LeverChoices(attacker, pad, slow, extra, _names(sets)),
            packets=packets,
            labels=labels,
        )
        if out is None:
            return attack.attack(self._lab(model_seed), request).result()
        from core.studies.live.attacked_file import attack_to_file

        return attack_to_file(self._lab(model_seed), request, Path(out)).result()

    def judge(
        self,
        regime: str,
        flows: pd.DataFrame | np.ndarray,
        *,
        epsilon: float | None = None,
        threat: str | None = None,
        attacker: str | None = None,
        model_seed: int = 0,
    ) -> AttackResult:
        """Put your own attack before the judge that decides ours.

        `flows` are changed rows of `flows()` under their own index, or all of them encoded. What
        the threat model holds fixed is restored, and a row moved past `epsilon` is refused. Under
        `shaping`, each becomes the nearest flow that the levers make.
        """
        from core.studies.live.own_flows import changed_test_rows

        lab = self._lab(model_seed)
        request = AttackRequest(regime, OWN, epsilon, threat, levers=LeverChoices(attacker))
        return attack.judge_own(lab, request, *changed_test_rows(lab, flows)).result()

    def audit(
        self,
        regime: str,
        *,
        epsilon: float | None = None,
        threat: str | None = None,
        attacker: str | None = None,
        pad: int | None = None,
        slow: float | None = None,
        extra: int | None = None,
        sets: str | Iterable[str] = (),
        budget: float | None = None,
        flows: pd.DataFrame | FilePath | None = None,
        decimal: str | None = None,
        max_evasion: float | None = None,
        max_false_alarms: float | None = None,
        rows: int | None = None,
        model_seed: int = 0,
        on_progress: Callable[[str, float], object] | None = None,
    ) -> AuditResult:
        """Bound robustness from both sides: the worst of many attacks, and a proof.

        The threat `shaping` has levers in place of an epsilon: those of `attacker` (`light`,
        `standard` or `unlimited`), with `pad`, `slow` or `extra` in place of its own amounts, and
        further features that the sender `sets`. With a false-alarm `budget`, the detector alerts as
        in `score`. `flows` are labelled flows to use in place of the test flows. The result's
        `exceeded` says which of the two limits were passed. `on_progress` gets each step and the
        share that is done.
        """
        levers = LeverChoices(attacker, pad, slow, extra, _names(sets))
        request = AuditRequest(
            regime, epsilon, threat, rows, levers, budget, max_evasion, max_false_alarms
        )
        lab = self._lab(model_seed)
        on_step = on_progress or (lambda *_: None)
        if flows is None:
            return audit.audit(lab, request, on_step=on_step)
        from core.studies.live.fresh_flows import read_labelled

        fresh, unread, notes = read_labelled(lab.study, _sources(flows)[0], decimal)
        found = audit.audit(lab, request, fresh, unread, on_step)
        return dataclasses.replace(found, warnings=notes + found.warnings)

    def moves(
        self,
        regime: str,
        *,
        attacker: str | None = None,
        pad: int | None = None,
        slow: float | None = None,
        extra: int | None = None,
        sets: str | Iterable[str] = (),
        budget: float | None = None,
        model_seed: int = 0,
    ) -> MovesResult:
        """What a sender can do to get attack flows past the detector, strongest first."""
        levers = LeverChoices(attacker, pad, slow, extra, _names(sets))
        return moves.moves(self._lab(model_seed), regime, levers, budget).result

    def score(
        self,
        regime: str,
        flows: pd.DataFrame,
        *,
        budget: float | None = None,
        model_seed: int = 0,
    ) -> pd.DataFrame:
        """The flows with `prediction`, `confidence` and, where a row cannot be scored, `problem`.

        With a false-alarm `budget`, a row alerts if it passes the threshold set for that budget.
        """
        from core.studies.live.score_file import score_frame

        scored, tally = score_frame(self._stored, regime, flows, budget, model_seed)
        _warn(tally.warnings(self._stored))
        return scored

    def score_file(
        self,
        regime: str,
        path: FilePath,
        out: FilePath,
        *,
        budget: float | None = None,
        decimal: str | None = None,
        columns: Iterable[str] = (),
        model_seed: int = 0,
    ) -> ScoreResult:
        """As `score`, from a file of any size to the CSV file `out`.

        `columns` are the names for a file without a header.
        """
        from core.studies.live.score_file import score_file

        stored = self._stored
        tally = score_file(
            stored,
            regime,
            Path(path),
            Path(out),
            budget,
            decimal,
            model_seed,
            _column_names(columns),
        )
        return tally.summary(stored)

    def add_regime(
        self, name: str, *, rows: pd.DataFrame, on_progress: OnProgress | None = None
    ) -> Study:
        """Train, over every seed, a regime that adds your labelled `rows` to the training flows.

        It then stands beside ours everywhere. Other rows under the same name replace it.
        """
        from core.studies.live.own_flows import rows_to_add

        lab = self._lab()
        run_own_regime(lab.study, lab.dataset, name, rows_to_add(lab, rows), on_progress)
        _warn(self.warnings)
        return self

    def add_model(
        self,
        name: str,
        model: Any,
        *,
        threshold: float | None = None,
        trust: bool = False,
        columns: Iterable[str] = (),
        classes: Iterable[object] = (),
        on_progress: OnProgress | None = None,
    ) -> OwnModelCard:
        """Attack, prove and explain a model that was trained elsewhere, and say how it is treated.

        `model` is a file, a fitted estimator, pipeline, booster or Keras model, or a function from
        a DataFrame to probabilities or labels. A pickle file needs `trust`. With `threshold` it
        alerts where the probability of any attack exceeds that. `columns` and `classes` are the
        dataset's names for the model's, in the model's order. The same name replaces a model.
        """
        from core.models.own.reading import read_model
        from core.studies.running import own_models

        own_models.check_addable(self._stored, name)
        choices = own_models.ModelChoices(
            threshold,
            _column_names(columns) or (),
            _column_names(classes if isinstance(classes, str) else _texts(classes)) or (),
        )
        lab = self._lab()
        given = read_model(model, trust)
        card = own_models.add_model(lab.study, lab.dataset, name, given, choices, on_progress)
        _warn(card.warnings)
        return card

    def remove_model(self, name: str) -> None:
        """Remove a model that `add_model` added, with its results."""
        from core.studies.running.own_models import remove_model

        remove_model(self._stored, name)

    def report(self, out: FilePath, epsilon: float | None = None) -> None:
        """Write one HTML file that opens offline."""
        from dashboard.report import write_report

        write_report(self._stored, Path(out), epsilon)

    def export(
        self, regime: str, out: FilePath, *, budget: float | None = None, model_seed: int = 0
    ) -> list[Path]:
        """Write model.keras or trees.json, test.npz and encoding.json into the folder `out`.

        With a false-alarm `budget`, the encoding holds the threshold that `score_file` would use.
        """
        from core.studies.live.export import export

        return export(self._lab(model_seed), regime, Path(out), budget)

    @property
    def _stored(self) -> store.Study:
        return store.read_study(self.folder)

    def _lab(self, seed: int = 0) -> Lab:
        return open_lab(self._stored, seed)


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _column_names(given: str | Iterable[str]) -> list[str] | None:
    """Names, or one text of them with commas between."""
    names = given.split(",") if given and isinstance(given, str) else given
    return [name.strip() for name in names] or None


def _texts(given: object) -> tuple[str, ...]:
    """One value or several, each as a file would spell it. An IP network counts as one."""
    is_one = isinstance(given, str | IPv4Network | IPv6Network)
    values = given if isinstance(given, Iterable) and not is_one else [given]
    return tuple(str(value) for value in values)


def _sources(given: Any) -> list[Any]:
    is_one = isinstance(given, str | PathLike) or hasattr(given, "columns")
    items = [given] if is_one else given
    return [Path(item) if isinstance(item, str | PathLike) else item for item in items]


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, HardsightWarning, stacklevel=3)
