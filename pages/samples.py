from core.studies.results.training import added_summaries
from dashboard.figures import samples
from dashboard.headlines import data as headlines
from dashboard.widgets.cards import show
from dashboard.widgets.inspecting import inspect_training_flow
from dashboard.widgets.needs import need_study, other_radii
from dashboard.widgets.page import class_choice, controls, header, toggle

QUESTION = "Where do the added flows lie?"

study, epsilon = need_study(QUESTION)
header(QUESTION, headlines.samples(study, epsilon))
classes = dict(enumerate(study.schema.classes))
added = added_summaries(study)

with controls():
    label = class_choice(classes, "class", "All classes")
    lines = bool(added) and toggle("Lines from source to added flow", "lines")
show(
    samples.projection_chart(study, list(classes) if label is None else [label], lines, epsilon),
    help=(
        "The principal components are the two directions along which the training flows vary "
        "most. Click a point to inspect the training flow that it comes from."
    ),
    on_pick=lambda point: inspect_training_flow(point[0]),
)
if added:
    show(
        samples.displacement_chart(study, epsilon),
        help="The L1 distance is the sum of the changes to all features.",
    )
show(samples.rows_table(study))
if "cf" in added:
    show(
        samples.yield_table(study),
        help=(
            "A counterfactual is the nearest valid flow that the baseline scores as another class."
        ),
    )
other_radii(study)
