"""A regression on unscaled house prices that prints only its loss, until that is NaN."""

import numpy as np
import pytest

import gdviz

AREA = np.array([187.0, 64, 80, 90, 186, 197, 148, 56, 106, 123])
PRICE = np.array([619.0, 272, 284, 304, 597, 640, 513, 213, 378, 366]) * 1000
HOUSES = {"area": AREA, "price": PRICE}


def printout(lr):
    b, w, lines = 0.0, 0.0, []
    with np.errstate(all="ignore"):
        for epoch in range(200):
            error = b + w * AREA - PRICE
            if epoch % 10 == 0:
                lines.append(f"Epoch {epoch}, loss: {np.mean(error**2):.4f}")
            b, w = b - lr * 2 * error.mean(), w - lr * 2 * (error * AREA).mean()
    return "\n".join(lines)


def test_the_rate_is_named_as_the_cause_and_a_wrong_sign_is_not_ruled_out():
    check = gdviz.check(data=HOUSES, trace=printout(0.01))
    design = np.column_stack([np.ones_like(AREA), AREA])
    limit = 2 / np.linalg.eigvalsh(2 * design.T @ design / len(AREA)).max()
    assert check.ok is None and check.values == pytest.approx({"lr": 0.01, "lr_limit": limit})
    assert "The rate 0.01 is too large" in check.message and "wrong sign" in check.message


def test_steps_uphill_are_not_called_right():
    check = gdviz.check(data=HOUSES, trace=printout(-0.01))
    assert check.ok is not True and "sign" in check.message
