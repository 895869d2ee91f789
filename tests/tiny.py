"""A study that trains in seconds, for tests of how a study is run and not of what it finds."""

import hardsight
from core.studies.request import Request
from tests.made_up import sensor_table

NAME = "tiny-study"
REGIMES = ("pgd", "cf-flip", "noise", "certified", "decision-tree")
_UNITS = 16
_LEARNING_RATE = 0.01


def add_dataset(rows=300):
    hardsight.add_dataset("tiny", sensor_table(rows), label="label", benign="normal")


def request(*regimes):
    return Request(
        "tiny", regimes=regimes, name=NAME, layers=(_UNITS,), learning_rate=_LEARNING_RATE
    )


def train(*regimes):
    """The same request, as the arguments of a command."""
    network = ("--layers", _UNITS, "--learning-rate", _LEARNING_RATE)
    return ("train", "tiny", "--name", NAME, *network, "--regimes", ",".join(regimes))
