import json

import pytest

from gdviz.cli.app import dispatch


@pytest.fixture
def command(capsys):
    def call(line):
        try:
            code = dispatch(line.split(), None)
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return call


def test_sweep_nests_by_axis(command):
    out = command("sweep --formula x^2 --optimizer momentum --vary lr=1.2,1.7 --vary beta=0.1,0.5,0.8 --json")[1]
    document = json.loads(out)
    assert document["axes"] == {"lr": [1.2, 1.7], "beta": [0.1, 0.5, 0.8]}
    assert document["status"] == [["diverged", "converged", "converged"], ["diverged", "diverged", "converged"]]
    assert document["lr_limit"] == pytest.approx([1.1, 1.5, 1.8])


def test_basins_are_given_in_the_files_units(command, tmp_path):
    path = tmp_path / "line.csv"
    path.write_text("x,y\n" + "".join(f"{x},{3 + 2 * x}\n" for x in (10, 14, 15, 19)))
    (minimum,) = json.loads(command(f"basins {path} --size 4 --json")[1])["minima"]
    assert (*minimum["theta"], minimum["share"]) == pytest.approx((3, 2, 1))


def test_tune_adds_its_protocol_to_a_run(command):
    document = json.loads(command("tune --formula 2x^2 --max-steps 50 --json")[1])
    assert document["runs"][0]["lr"] == pytest.approx(0.25, rel=0.02)
    assert document["protocol"]["max_steps"] == 50


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sweep --formula x^2 --vary lr=0.1,0.5,2", "Fastest to converge: lr=0.5"),
        ("sweep --formula x^2 --optimizer momentum --max-steps 300 --vary lr=0.1..9/9 --vary beta=0..0.9/9", "xxxxx"),
        ("basins --function himmelblau --size 8", "(3, 2)"),
        ("basins --formula x^2+y^2+z^2 --size 4", "100.00%"),
        ("basins --formula x+y --size 4 --max-steps 20", "diverged"),
        ("tune --function bowl --noise 1 --max-steps 30 --seeds 2", "over 2 seeds"),
    ],
)
def test_text(command, line, words):
    code, out, _err = command(line)
    assert code == 0
    assert words in out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sweep", "one or two settings"),
        ("sweep --vary lr", "NAME="),
        ("sweep --vary lr=1..1/5", "empty"),
        ("sweep --vary lr=0..1/5", "above 0"),
        ("sweep --vary lr=0.1,-1", "lr must be in"),
        ("sweep --vary lr=0.1..1/1e12", "too many"),
        ("sweep --vary lr=0.1..1/9999 --vary noise=0..1/9999", "limit"),
        ("sweep --vary beta=0.5", "no setting “beta”"),
        ("sweep --vary lr=1 --vary lr=2", "different"),
        ("sweep --vary lr=1 --optimizer gd --optimizer adam", "one optimizer"),
        ("basins --size 100000", "--size"),
        ("basins --size 1e300", "--size"),
        ("basins --size 0", "size"),
        ("basins --range=0,1", "4 numbers"),
        ("tune --seeds 0", "seeds"),
    ],
)
def test_bad_input(command, line, words):
    code, out, err = command(line + " --function bowl")
    assert (code, out) == (2, "")
    assert words in err


def test_a_tuned_race_is_saved_with_its_rates(command, tmp_path):
    line = f"tune --formula 0.1x^2+2y^2 --start=-5,-2 --max-steps 100 --save {tmp_path / 'tuned.toml'} --json"
    tuned, again = json.loads(command(line)[1]), json.loads(command(f"run {tmp_path / 'tuned.toml'} --json")[1])
    assert again["runs"][0]["lr"] == pytest.approx(2 / 4.2, rel=0.1)
    assert again["runs"][0]["theta"] == tuned["runs"][0]["theta"]
