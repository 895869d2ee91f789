"""The audit as a gate: fresh flows, a false-alarm budget, and limits."""

import json

import pytest
from typer.testing import CliRunner

import hardsight
from dashboard.cli import app

DEMO = "reference-demo-recommended"
pytestmark = pytest.mark.filterwarnings("ignore::hardsight.HardsightWarning")


@pytest.fixture(scope="module")
def study():
    return hardsight.open_study(DEMO)


@pytest.fixture(scope="module")
def fresh(study):
    return study.flows("train").head(300)


@pytest.mark.parametrize("budget", [0.001, 0.1])
@pytest.mark.parametrize("regime", ["certified", "boosted", "monotone"])
def test_the_audit_meets_the_threshold_that_scoring_deploys(study, fresh, regime, budget):
    found = study.audit(regime, flows=fresh, budget=budget, threat="shaping", attacker="light")
    silent = study.score(regime, fresh, budget=budget)["prediction"] == "Benign"
    by_class = silent.groupby(fresh["label"]).mean()
    assert found.rows == 300
    assert found.false_alarm_rate == pytest.approx(1 - by_class.pop("Benign"))
    assert found.clean_evasion_by_class == pytest.approx(by_class.to_dict())
    assert found.clean_evasion_rate <= found.evasion_rate <= found.certified_evasion_rate


def test_attacks_and_proofs_aim_at_the_budgets_threshold(study, fresh):
    strict, lax = (study.audit("boosted", flows=fresh, budget=each) for each in (0.001, 0.1))
    assert strict.threshold > lax.threshold
    assert strict.evasion_rate > lax.evasion_rate + 0.02
    for found in (strict, lax):
        assert found.certified_evasion_rate == pytest.approx(found.evasion_rate, abs=0.01)


def test_past_a_limit_the_command_prints_its_result_and_exits_with_3(fresh, tmp_path):
    fresh.rename(columns=str.upper).to_csv(tmp_path / "fresh.csv", sep=";", index=False)

    def gate(regime, *limits):
        command = ["audit", DEMO, "--regime", regime, "--threat", "shaping", "--json", *limits]
        ran = CliRunner().invoke(app, [*command, "--flows", str(tmp_path / "fresh.csv")])
        return ran.exit_code, json.loads(ran.stdout)

    code, found = gate("boosted", "--max-evasion", "0.03")
    assert (code, found["rows"], found["epsilon"]) == (3, 300, None)
    assert "above the limit of 3%" in found["exceeded"][0]
    assert gate("boosted", "--max-evasion", repr(found["evasion_rate"]))[0] == 0
    assert gate("monotone", "--max-evasion", "0.03", "--max-false-alarms", "0.2")[0] == 0
    assert gate("monotone", "--budget", "0.1", "--max-false-alarms", "0.01")[0] == 3


@pytest.mark.parametrize(
    ("change", "limits", "message"),
    [
        (lambda f: f.drop(columns="label"), {}, "no column 'label'"),
        (lambda f: f.drop(columns="ttl"), {}, "lacks columns that the model needs: ttl"),
        (lambda f: f.replace({"label": {"Scan": "Worm"}}), {}, "the label 'Worm'"),
        (lambda f: f.assign(ttl="high"), {}, "no flows that can be read"),
        (lambda f: f[f["label"] == "Benign"], {"max_evasion": 0.5}, "no attack among"),
        (lambda f: f[f["label"] != "Benign"], {"max_false_alarms": 0.5}, "no benign flow"),
        (lambda f: f, {"max_evasion": 5}, "a fraction from 0 to 1"),
        (lambda f: f, {"threat": "numeric", "pad": 8}, "Levers belong to"),
    ],
)
def test_a_gate_that_could_not_fail_is_refused(study, fresh, change, limits, message):
    with pytest.raises(hardsight.HardsightError, match=message):
        study.audit("boosted", flows=change(fresh), **limits)


def test_an_attack_that_cannot_be_read_has_passed(study, fresh):
    is_scan = fresh["label"] == "Scan"
    spoilt = fresh.assign(ttl=fresh["ttl"].astype(str).mask(is_scan, "high"))
    found = study.audit("monotone", flows=spoilt, threat="shaping", max_evasion=0.1)
    assert found.evasion_by_class["Scan"] == 1 and found.exceeded
    assert found.evasion_rate == pytest.approx(
        is_scan.sum() / (fresh["label"] != "Benign").sum(), abs=0.01
    )
    assert found.certified_evasion_rate == pytest.approx(found.evasion_rate)
