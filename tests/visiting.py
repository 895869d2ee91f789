"""Open the dashboard at a URL, without a browser."""

from pathlib import Path

from streamlit.testing.v1 import AppTest

APP = Path(__file__).parents[1] / "dashboard" / "app.py"


def app_at(page, **params):
    """A new session, about to run the page."""
    app = AppTest.from_file(APP, default_timeout=120)
    app.query_params = {"dataset": "?"}  # the first run only has to register the pages
    app.run().switch_page(f"../pages/{page}.py")
    app.query_params = params
    return app


def visit(page, of=None, **params):
    """The page at the URL with `params`, and with the study `of` selected."""
    selection = {"dataset": of.manifest.about.name, "study": of.name} if of else {}
    return ran(app_at(page, **selection, **params))


def ran(element):
    app = element.run()
    assert not app.exception, app.exception[0].stack_trace
    assert not app.error, app.error[0].value
    return app


def button(app, label):
    return next(each for each in app.button if label in each.label)


def control(app, label):
    kinds = (
        app.selectbox,
        app.select_slider,
        app.number_input,
        app.toggle,
        app.get("button_group"),
    )
    return next(each for kind in kinds for each in kind if each.label.startswith(label))


def drawn(app):
    return len(app.get("plotly_chart")) + len(app.dataframe) + len(app.table)


def text_of(elements):
    """Their words, without the escapes of Markdown."""
    joined = " ".join(element.value for element in elements)
    return joined.replace("\\", "").replace("\N{WORD JOINER}", "")
