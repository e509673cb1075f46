"""The loss as a summary writes it."""

import gdviz
from gdviz.export.summaries.runs import described


def test_an_l1_penalty_is_added_to_the_loss_and_not_to_what_it_defines():
    result = gdviz.run(data={"x": [1, 2, 3, 4], "y": [2, 4, 7, 8]}, loss="huber", l1=0.1, lr=0.1, max_steps=2)
    assert "J = (1/m) Σ c·(|ŷ − y| − c/2) + 0.1·Σ|w|, c = min(|ŷ − y|, δ)" in list(described(result))
