"""A study as one HTML file that opens offline, drawn by the pages' own figure builders."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

from core.attacks.threats import THREATS
from core.errors import HardsightError
from core.models.regimes import BASELINE, REGIMES
from core.spreadsheets import to_csv
from core.studies.pieces.audit_curve import AuditCurve
from core.studies.pieces.scoring import ThreatAttacks
from core.studies.results.facts import DatasetFacts
from core.studies.results.ranking import Ranking, rank
from core.studies.results.scores import radii
from core.studies.store import Study
from dashboard import answers, words
from dashboard.downloads import file_stem, to_latex
from dashboard.figures import (
    datasets,
    explanations,
    overview,
    performance,
    robustness,
    samples,
    threats,
    training,
)
from dashboard.figures.base import Chart

_AXIS = {"gridcolor": "#E6EAEF", "zerolinecolor": "#B8C0CA", "ticklabelstandoff": 6}
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "color": "#1B2530"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def report_html(study: Study, epsilon: float | None = None, reweight: bool = False) -> str:
    import jinja2
    from plotly.offline import get_plotlyjs

    if not study.regimes:
        raise HardsightError(f"{study.name} has no results yet. Train it again to finish it.")
    epsilon = study.recipe.attacker.epsilon if epsilon is None else epsilon
    if epsilon not in radii(study):
        stored = ", ".join(f"{radius:g}" for radius in radii(study))
        raise HardsightError(f"The study holds results at these epsilons: {stored}.")
    manifest, ranking = study.manifest, rank(study, epsilon, reweight)
    audits = ((regime, study.piece(AuditCurve, "curve", regime, 0)) for regime in study.regimes)
    template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        study=study,
        about=manifest.about,
        setting=words.setting(study, epsilon),
        sections=[
            (question, answer, [*map(_block, charts)])
            for question, answer, charts in _sections(ranking)
        ],
        caveats=words.study_warnings(study),
        cards=answers.cards(ranking),
        seeds={words.title(regime): count for regime, count in study.regimes.items()},
        warnings=[
            *manifest.about.warnings,
            *(f"{words.title(r)}: {text}" for r, curve in audits for text in curve.warnings),
        ],
        regimes={words.title(regime): REGIMES[regime].about for regime in study.regimes},
        threats=THREATS,
        terms=words.TERMS,
        command=_command(study),
        recipe=json.dumps(asdict(study.recipe), indent=1),
        plotly=get_plotlyjs(),
    )


def _sections(ranking: Ranking) -> list[tuple[str, str, list[Chart]]]:
    study, epsilon = ranking.study, ranking.epsilon
    regimes, manifest = list(study.regimes), study.manifest
    realism = study.piece(ThreatAttacks, "realism", BASELINE, 0)
    verdict = [
        overview.ranking_table(ranking),
        overview.clean_chart(ranking),
        overview.attacked_chart(ranking),
    ]
    if len(regimes) > 1:
        verdict.append(overview.differences_chart(ranking))
    robust = [
        *(robustness.band_chart(study, what, epsilon) for what in robustness.BANDS),
        robustness.transfer_chart(study, "accuracy"),
        threats.threats_chart(study),
        threats.impossible_chart(
            "Impossible flows among unconstrained examples",
            realism.impossible["unconstrained"],
            realism.reasons["unconstrained"],
        ),
        threats.raw_radius_table(study, epsilon),
    ]
    if study.schema.shapeable:
        robust.append(threats.shaping_chart(study, "all", None))
    right_and_wrong = [
        *(
            performance.regime_confusions(study, regimes, performance.VIEWS[0], attack)
            for attack in (None, ("worst", epsilon))
        ),
        performance.class_chart(study, "f1", "worst", epsilon),
        training.training_chart(study),
    ]
    data = [
        datasets.classes_chart(DatasetFacts.of_study(study)),
        datasets.loading_table(manifest.about),
        datasets.features_table(study.schema),
    ]
    added = [
        samples.rows_table(study),
        *([samples.displacement_chart(study)] if samples.added_summaries(study) else []),
    ]
    return [
        ("Which regime should I use, and why?", answers.overview(ranking), verdict),
        (
            "What does each regime get right and wrong?",
            answers.performance(study, epsilon),
            right_and_wrong,
        ),
        ("How much attack does each regime withstand?", answers.robustness(study), robust),
        (
            "What does each regime look at?",
            answers.explanations(study),
            [explanations.rank_chart(study), explanations.agreement_chart(study)],
        ),
        ("What was each regime trained on?", answers.samples(study), added),
        ("What is in the data?", manifest.about.description, data),
    ]


def _block(chart: Chart) -> dict[str, object]:
    shown = chart.table if chart.display is None and chart.figure is None else chart.display
    return {
        "chart": chart,
        "stem": file_stem(chart.title),
        "figure": chart.figure
        and json.loads(chart.figure.update_layout(template=_TEMPLATE).to_json()),
        "rows": None if shown is None else [list(shown.columns), *shown.to_numpy().tolist()],
        "csv": to_csv(chart.table).decode(),
        "tex": to_latex(chart.table),
    }


def _command(study: Study) -> str:
    recipe, manifest = study.recipe, study.manifest
    options = {
        "recipe": recipe.name,
        "regimes": ",".join(study.regimes),
        "seeds": max(study.regimes.values()),
        "epsilon": recipe.attacker.epsilon,
        "tune": recipe.tune,
        "max-parameters": recipe.max_parameters,
    }
    flags = [part for name, value in options.items() if value for part in (f"--{name}", str(value))]
    return shlex.join(["hardsight", "train", manifest.about.name, *flags])
