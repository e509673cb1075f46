"""Each job at its usual size and at ten times that. Ten times the work may take 13 times as long, for noise."""

import tempfile
from pathlib import Path

import numpy as np

import gdviz
from benchmarks.report import at_most, race

RANDOM = np.random.default_rng(0)
ADAM = {"optimizers": ["adam:lr=0.01"], "stop": "none"}


def fit(rows, columns, **options):
    x = RANDOM.normal(size=(rows, columns))
    return gdviz.run(data=(x, (x[:, 0] + RANDOM.normal(size=rows) > 0) * 1.0), max_steps=100, **ADAM, **options)


def main():
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "steps (1e5)": lambda n: gdviz.run(function="beale", max_steps=100_000 * n, **ADAM),
            "racers (1.6)": lambda n: gdviz.run(function="beale", optimizers=["adam"] * round(1.6 * n)),
            "rows, logistic (2e4)": lambda n: fit(20_000 * n, 5, model="logistic"),
            "weights, network (60)": lambda n: fit(200, 4, model=f"mlp:{10 * n}"),
            "terms in a formula (50)": lambda n: gdviz.run(
                formula="+".join(f"(x-{RANDOM.random():.3f}y)^2" for _ in range(50 * n)), max_steps=500, **ADAM
            ),
            "starts of a map (1e4)": lambda n: gdviz.basins(function="himmelblau", lr=0.005, size=round(100 * n**0.5)),
            "rows of a CSV export (2e4)": lambda n: gdviz.save(
                Path(folder, "run.csv"), function="beale", max_steps=20_000 * n, **ADAM
            ),
            "seconds of video (2)": lambda n: gdviz.save(Path(folder, "run.mp4"), function="beale", seconds=2 * n),
        }
        for name, job in jobs.items():
            usual, large = race(lambda job=job: job(1), lambda job=job: job(10), rounds=3 if "video" not in name else 1)
            at_most(f"Ten times the {name}", large / usual, "× the time", 13)
