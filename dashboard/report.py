"""A study as one HTML file that opens offline, drawn by the pages' own figure builders."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

from core.attacks.threats import ALL_THREATS
from core.destinations import FileKind, head_of, open_destination
from core.errors import HardsightError
from core.models.regimes import REGIMES, regime_of
from core.spreadsheets import to_csv
from core.studies.recipes import RECIPES
from core.studies.results.decision import decide, has_decision, leads_with_decision
from core.studies.results.facts import DatasetFacts
from core.studies.results.ranking import Ranking, rank
from core.studies.results.scores import audit_warnings, stored_radius
from core.studies.results.threats import impossible_flows
from core.studies.results.training import added_summaries
from core.studies.store import Study
from dashboard import words
from dashboard.downloads import IMAGE_FORMATS, Source, file_stem, image_script
from dashboard.figures import (
    datasets,
    decision,
    explanations,
    overview,
    performance,
    robustness,
    samples,
    threats,
    training,
)
from dashboard.figures.base import LIGHT_TEMPLATE, Chart
from dashboard.headlines import data as data_answers
from dashboard.headlines import explanations as explanation_answers
from dashboard.headlines import overview as overview_answers
from dashboard.headlines import performance as performance_answers
from dashboard.headlines import robustness as robustness_answers
from dashboard.latex import to_latex


def write_report(study: Study, out: Path, epsilon: float | None = None) -> None:
    html = report_html(study, epsilon)
    kind = FileKind("a report", lambda path: "<title>Hardsight report" in head_of(path))
    with open_destination(out, kind) as file:
        file.write(html.encode())


def report_html(
    study: Study,
    epsilon: float | None = None,
    reweight: bool = False,
    choices: tuple[float, str, int | None] | None = None,
) -> str:
    """`choices` are the decision's false-alarm budget, attacker and flows a day."""
    import jinja2
    from plotly.offline import get_plotlyjs

    if not study.regimes:
        raise HardsightError(f"{study.name} has no results yet. Train it again to finish it.")
    epsilon = stored_radius(study, epsilon)
    manifest = study.manifest
    ranking = rank(study, epsilon, reweight)
    template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    )
    sections = _sections(ranking)
    ranked = sections[0][0]
    if has_decision(study):
        budget, attacker, flows = choices or (None, None, None)
        found = decide(study, budget, attacker)
        opening = (
            overview_answers.DEPLOY,
            decision.advice(found, flows),
            [decision.decision_chart(found, flows)],
        )
        sections.insert(0 if leads_with_decision(study) else 1, opening)
    source = Source.of_study(study)
    return template.render(
        ranked=ranked,
        study=study,
        about=manifest.about,
        setting=words.setting(study, epsilon),
        sections=[
            (question, answer, [_block(chart, source, epsilon) for chart in charts])
            for question, answer, charts in sections
        ],
        caveats=words.study_warnings(study),
        cards=overview_answers.cards(ranking),
        seeds={words.title(regime): count for regime, count in study.regimes.items()},
        warnings=[
            *manifest.about.warnings,
            *(f"{words.title(r)}: {text}" for r, text in audit_warnings(study)),
        ],
        regimes={words.title(regime): regime_of(regime).about for regime in study.regimes},
        threats={name: kind.about for name, kind in ALL_THREATS.items()},
        terms=words.TERMS,
        command=_command(study),
        recipe=json.dumps(asdict(study.recipe), indent=1),
        plotly=get_plotlyjs(),
        image_formats=IMAGE_FORMATS,
        image_script=image_script(),
    )


def _sections(ranking: Ranking) -> list[tuple[str, str, list[Chart]]]:
    study = ranking.study
    epsilon = ranking.epsilon
    regimes = list(study.regimes)
    manifest = study.manifest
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
            "Impossible flows among unconstrained attacks",
            *impossible_flows(study, "unconstrained"),
        ),
        threats.raw_radius_table(study, epsilon),
    ]
    if study.schema.shapeable:
        robust.append(threats.shaping_chart(study, "all", None))
    if "monotone" in regimes:
        robust += decision.monotone_price(study)
    question = overview_answers.WHICH
    answer = overview_answers.overview(ranking)
    if leads_with_decision(study):
        question = overview_answers.AS_THE_PAPERS
        answer = f"{overview_answers.about_epsilon(study)} {answer}"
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
        *([samples.displacement_chart(study)] if added_summaries(study) else []),
    ]
    return [
        (question, answer, verdict),
        (
            "What does each detector get right and wrong?",
            performance_answers.classes(study, "f1", "worst", epsilon),
            right_and_wrong,
        ),
        (
            "How much attack does each detector withstand?",
            robustness_answers.accuracy_bands(study),
            robust,
        ),
        (
            "What does each detector look at?",
            explanation_answers.ranks(study),
            [explanations.rank_chart(study), explanations.agreement_chart(study)],
        ),
        ("What was each detector trained on?", data_answers.samples(study), added),
        ("What is in the data?", manifest.about.description, data),
    ]


def _block(chart: Chart, source: Source, epsilon: float) -> dict[str, object]:
    shown = chart.table if chart.display is None and chart.figure is None else chart.display
    return {
        "chart": chart,
        "stem": file_stem(source.name, chart.title, f"epsilon {epsilon:g}"),
        "figure": chart.figure
        and json.loads(chart.figure.update_layout(template=LIGHT_TEMPLATE).to_json()),
        "rows": None if shown is None else [list(shown.columns), *shown.to_numpy().tolist()],
        "csv": to_csv(chart.table).decode(),
        "tex": to_latex(chart, source),
    }


def _command(study: Study) -> str:
    recipe = study.recipe
    manifest = study.manifest
    options = {
        "recipe": recipe.name,
        "regimes": ",".join(r for r in study.regimes if r in REGIMES),
        "seeds": max(study.regimes.values()),
        "epsilon": recipe.attacker.epsilon,
        "tune": recipe.tune,
        "max-parameters": recipe.max_parameters,
    }
    usual = RECIPES[recipe.name].recipe
    if recipe.training_attacker.threat != usual.attacker.threat:
        options["threat"] = recipe.training_attacker.threat
    if recipe.real_attacker != usual.real_attacker:
        options["attacker"] = recipe.real_attacker
    if recipe.training.hidden != usual.training.hidden:
        options["layers"] = ",".join(map(str, recipe.training.hidden))
    if recipe.training.learning_rate != usual.training.learning_rate:
        options["learning-rate"] = recipe.training.learning_rate
    if recipe.hardened.robust_weight != usual.hardened.robust_weight:
        options["robust-weight"] = recipe.hardened.robust_weight
    flags = [part for name, value in options.items() if value for part in (f"--{name}", str(value))]
    sampling = RECIPES[recipe.name].sampling
    if sampling and not recipe.sampling and sum(manifest.class_counts["train"]) > sampling.rows:
        flags.append("--all-rows")
    return shlex.join(["hardsight", "train", manifest.about.name, *flags])
