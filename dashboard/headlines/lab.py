"""What the Attack lab answers."""

from core.studies.live.outcome import AttackOutcome
from core.studies.live.stored_attack import StoredAttack, StoredShaping
from dashboard.words import percent, title


def attack(outcome: AttackOutcome | StoredAttack) -> str:
    before, after = outcome.before, outcome.after
    return (
        f"Under {outcome.setting}, {title(outcome.request.regime)} goes from "
        f"{percent(float(before.accuracy))} to "
        f"{percent(float(after.accuracy))} accuracy, and {percent(float(after.evasion_rate))} of "
        "attack flows pass "
        f"as benign, against {percent(float(before.evasion_rate))} before."
    )


def stored_shaping(stored: StoredShaping) -> str:
    found = stored.chosen
    return (
        f"Under {stored.setting}, {title(stored.regime)} catches {percent(found.attacked[0])} of "
        f"attack flows, against {percent(found.clean[0])} unchanged, with false alarms on "
        f"{percent(found.false_alarms[0])} of benign flows."
    )
