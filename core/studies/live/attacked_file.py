"""An attack's flows as a CSV file."""

from pathlib import Path

from core.destinations import FileKind, check_destination, columns_of, open_destination
from core.spreadsheets import to_csv
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import Lab
from core.studies.live.outcome import AttackOutcome
from core.studies.live.score_file import SCORED_FLOWS


def attack_to_file(lab: Lab, request: AttackRequest, out: Path) -> AttackOutcome:
    kind = FileKind("a file of attacked flows", _holds_attacked_flows)
    check_destination(out, kind)  # before the attack, which may take minutes
    outcome = attack(lab, request)
    with open_destination(out, kind) as file:
        file.write(to_csv(outcome.flows()))
    return outcome


def _holds_attacked_flows(path: Path) -> bool:
    ours = {"test_row", "clean_prediction"} <= set(columns_of(path))
    return ours and not SCORED_FLOWS.matches(path)
