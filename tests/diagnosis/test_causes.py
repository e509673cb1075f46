import pickle
import re
from pathlib import Path

import gdviz
from gdviz.diagnosis.causes import Cause


def test_the_manual_lists_every_code():
    manual = (Path(__file__).parents[2] / "docs" / "diagnosis.md").read_text(encoding="utf-8")
    assert {cause.code for cause in Cause} <= set(re.findall(r"`([a-z-]+)`", manual))


def test_a_special_case_counts_as_its_general_cause():
    assert Cause.JUMPED_POLE.general is Cause.UNBOUNDED
    assert Cause.RATE_ABOVE_LIMIT.general is Cause.RATE_TOO_LARGE
    assert Cause.UPHILL.general is Cause.UPHILL


def test_a_cause_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(list(Cause))) == list(Cause)


def test_rounding_is_not_given_as_a_curvature():
    run = gdviz.run(lesson="xor", model="mlp:1", init="zeros", lr=0.5, scale="none").runs[0]
    assert run.findings[0].code == "saddle"
    assert "e-17" not in run.findings[0].message


def test_no_overflow_is_foretold_for_a_run_at_rest():
    verdict = gdviz.run(formula="sqrt(1+x^2)", start=[1.5], optimizers=["newton"]).runs[0].verdict
    assert "blew up" in verdict
    assert "overflows" not in verdict
