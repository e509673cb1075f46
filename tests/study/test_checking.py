"""Each trace comes from a few lines of plain numpy, as a student would write them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.study.checking import check_gradient, check_trace, read_printout
from gdviz.study.options import Options
from gdviz.study.race import prepare

X, Y = np.array([1.0, 5.0, 6.0, 2.5]), np.array([0.0, 16.0, 20.0, 7.0])


def fit(**options):
    return Options(**{"data": {"x": X, "y": Y}, "lr": 0.01} | options).experiment()


def loss(p):
    return np.mean((p[0] + p[1] * X - Y) ** 2)


def gradient(p):
    error = p[0] + p[1] * X - Y
    return 2 * np.array([error.mean(), (error * X).mean()])


def right(p, lr=0.01):
    return p - lr * gradient(p)


def sequential(p):
    b = right(p)[0]
    return np.array([b, right(np.array([b, p[1]]))[1]])


def descend(update=right, start=(2.0, 2.0), steps=20):
    path = [np.array(start)]
    with np.errstate(all="ignore"):
        for _ in range(steps):
            path.append(update(path[-1]))
    return path


def printed(path, digits=6):
    return "\n".join(f"{b:.{digits}f},{w:.{digits}f}" for b, w in path)


STYLES = {
    "labels": lambda t, p: f"step {t}: b={p[0]:.2f} w={p[1]:.4f}",
    "other order": lambda t, p: f"Epoch [{t}/20], w = {p[1]:.4f}, b = {p[0]:.4f}, Loss: {loss(p):.4f}",
    "decimal commas": lambda t, p: f"{p[0]:.4f};{p[1]:.4f}".replace(".", ","),
    "no first loss": lambda t, p: "step,b,w,loss\n" * (t == 0) + f"{t},{p[0]:.5f},{p[1]:.5f},{loss(p) if t else ''}",
    "numpy": lambda t, p: str(p),
    "column vector": lambda t, p: str(p[:, None]),
    "tensor": lambda t, p: f"{t} tensor([{p[0]:.4f}, {p[1]:.4f}], grad_fn=<SubBackward0>)",
    "reprs": lambda t, p: repr([p[0], p[1]]),
    "single precision": lambda t, p: f"{float(np.float32(p[0]))} {float(np.float32(p[1]))}",
    "bare step and loss": lambda t, p: f"{t}\t{p[0]:.5g}\t{p[1]:.5g}\t{loss(p) / 2:.3e}",
    "header": lambda t, p: "iter,cost,slope,intercept\n" * (t == 0) + f"{t},{loss(p):.2f},{p[1]:.5f},{p[0]:.5f}",
    "intercept last": lambda t, p: f"{p[1]:.5f} {p[0]:.5f}",
    "thetas": lambda t, p: f"Iteration {t} | J(θ): {loss(p):.3f} | theta_0: {p[0]:.5f}, theta_1: {p[1]:.5f}",
    "prose": lambda t, p: f"After {t} iterations b = {p[0]}, m = {p[1]}, error = {loss(p)}",
    "chinese": lambda t, p: f"第{t}次迭代：w＝{p[1]:.5f}，b＝{p[0]:.5f}，损失＝{loss(p):.3f}",
    "chatter": lambda t, p: "Training on 4 samples\n" * (t == 0) + f"theta = {p}" + "\nDone in 0.2 s" * (t == 20),
}


@pytest.mark.parametrize("style", STYLES)
def test_printouts(style):
    def text(update):
        return "\n".join(STYLES[style](t, p) for t, p in enumerate(descend(update, (0.5, 1.25))))

    assert check_trace(fit(), text(right)).ok
    check = check_trace(fit(), text(lambda p: p + 0.01 * gradient(p)))
    assert (check.mistake, check.first_wrong_step) == ("sign", 1)


def test_a_whole_history_on_one_line():
    assert check_trace(fit(), repr([p.tolist() for p in descend()])).ok
    assert check_trace(fit(), repr(descend())).ok
    assert check_trace(fit(), str(np.array(descend()))).ok
    assert check_trace(Options(formula="x^2", lr=0.25).experiment(), "[1, 0.5, 0.25, 0.125]").ok


MISTAKES = {
    "sign": lambda p: p + 0.01 * gradient(p),
    "factor": lambda p: right(p, 0.005),
    "sequential-update": sequential,
    "stale-gradient": lambda p: p - 0.01 * gradient(np.array([2.0, 2.0])),
    "frozen-parameter": lambda p: np.array([p[0], right(p)[1]]),
    "unknown": lambda p: right(p) + 0.01 * np.sin(7 * p[::-1]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("lr", [0.01, None])
def test_mistakes(mistake, lr):
    check = check_trace(fit(lr=lr), printed(descend(MISTAKES[mistake])))
    if (mistake, lr) == ("factor", None):
        assert check.ok and check.values["lr"] == 0.005 and "inferred" in check.message
    else:
        assert (check.mistake, check.first_wrong_step) == (mistake, 2 if mistake == "stale-gradient" else 1)


def test_integers_cut_off_the_update():
    path = descend(lambda p: np.trunc(right(p)), (10.0, 10.0))
    assert check_trace(fit(), "\n".join(str(p.astype(int)) for p in path)).mistake == "integer-truncation"


def test_gradients_that_are_never_reset():
    total = np.zeros(2)
    check = check_trace(fit(), printed(descend(lambda p: p - 0.01 * total.__iadd__(gradient(p)))))
    assert check.mistake == "stale-gradient" and "Reset" in check.message


def test_one_entry_with_its_own_fault():
    check = check_trace(fit(), printed(descend(lambda p: p - 0.01 * gradient(p) * [1, 0.5])))
    assert (check.mistake, check.values["factor"]) == ("factor", 0.5) and "for x" in check.message


def test_a_sum_for_a_mean_also_breaks_the_limit():
    check = check_trace(fit(lr=0.02), printed(descend(lambda p: right(p, 0.08))))
    assert check.values["factor"] == 4 and "add up the 4 rows" in check.message and "limit" in check.message


def test_right_steps_that_overflow():
    check = check_trace(fit(lr=1), "\n".join(map(str, descend(lambda p: right(p, 1), steps=250))))
    design = np.column_stack([np.ones(4), X])
    assert check.ok and check.values["lr_limit"] == pytest.approx(4 / np.linalg.eigvalsh(design.T @ design)[-1])


def test_a_nan_from_nowhere():
    check = check_trace(fit(), printed(descend(steps=3)) + "\nnan,nan")
    assert (check.mistake, check.first_wrong_step) == ("unknown", 4)


@pytest.mark.parametrize("lr", [0.01, None])
def test_every_tenth_step_without_the_start(lr):
    text = "\n".join(f"i={t} {p}" for t, p in enumerate(descend(steps=100)[1:]) if t % 10 == 0)
    check = check_trace(fit(start="2,2", lr=lr), text)
    assert check.ok and check.shown.start == (2, 2) and check.values["lr"] == 0.01


def test_a_late_mistake_in_adam():
    m, v, path = 0, 0, [np.array([2.0, 2.0])]
    for t in range(1, 30):
        g = gradient(path[-1])
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        path.append(path[-1] - 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8))
    assert check_trace(fit(optimizers=["adam"], lr=0.1), printed(path, 4)).ok
    path[17] = path[17] + 0.01
    assert check_trace(fit(optimizers=["adam"], lr=0.1), printed(path, 4)).first_wrong_step == 17


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.tuples(st.floats(-9, 9), st.floats(-9, 9)), st.floats(1e-3, 0.05), st.integers(2, 8))
def test_rounding_is_never_a_mistake(start, lr, digits):
    assert check_trace(fit(lr=lr), printed(descend(lambda p: right(p, lr), start), digits)).ok


def test_the_path_is_shown_against_unscaled_descent():
    shown = check_trace(fit(scale="standard"), printed(descend(sequential))).shown
    race = prepare(shown)
    assert shown.problem.scale == "none" and race.given_start == (2, 2) and len(race.recorded(0)) == 21


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2,3\n4,5,6\n7,8,9", "needs 2 numbers"),
        ("1.5\n2.5", "needs 2 numbers"),
        ("1,2\n3,4\n5\n6,7", "Line 3"),
        ("hello", "no iterates"),
        ("1,2", "two rows"),
        ("step 2: 1 2\nstep 1: 3 4", "must rise"),
        ("step 0: 1 2\nstep 999999999: 3 4", "limit"),
    ],
)
def test_bad_traces(text, words):
    with pytest.raises(InputError, match=words):
        check_trace(fit(), text)


def test_files(tmp_path):
    (tmp_path / "log.txt").write_text(printed(descend()), encoding="utf-16")
    assert check_trace(fit(), read_printout(tmp_path / "log.txt")).ok
    with pytest.raises(InputError, match="cannot be opened"):
        read_printout(tmp_path / "absent.txt")


@pytest.mark.parametrize(
    ("text", "mistake", "words"),
    [
        ("2(x-1)+y, x+3cos(3y)", None, "right"),
        ("2(x-1)+y, -x-3cos(3y)", "sign", "for y"),
        ("x-1+y/2, x+3cos(3y)", "factor", "0.5 times"),
        ("0, x+3cos(3y)", "frozen-parameter", "for x"),
        ("x+3cos(3y), 2(x-1)+y", "unknown", "derivative by y"),
        ("2x+y, x+3cos(3y)", "unknown", "constant 2"),
        ("2(x-1)+y, x+cos(3y)", "unknown", "chain rule"),
    ],
)
def test_gradients(text, mistake, words):
    check = check_gradient(Options(formula="(x-1)^2+xy+sin(3y)").experiment(), text)
    assert check.mistake == mistake and check.ok == (mistake is None) and words in check.message
    assert len(prepare(check.shown).recorded(0)) > 1


def test_a_gradient_for_data_is_refused():
    with pytest.raises(InputError, match="formula"):
        check_gradient(fit(), "1, 2")


@pytest.mark.parametrize("cell", ["", "n/a"])
def test_a_missing_number_is_not_made_up_from_the_step_column(cell):
    experiment = Options(formula="x^2+2y^2", lr=0.1).experiment()
    with pytest.raises(InputError, match="Line 2 of the trace has no number for x"):
        check_trace(experiment, f"step,x,y\n0,{cell},3.0\n1,4.0,1.8\n2,3.2,1.08")
