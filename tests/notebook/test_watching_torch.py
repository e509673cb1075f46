"""`gdviz.watch()` around a PyTorch training, in a script and in a kernel."""

import re
import sys

import pytest
from PySide6.QtGui import QImage

import gdviz
from gdviz.recording import storage
from tests.notebook.kernels import kernel

TRAINING = """
import time, torch
torch.manual_seed(0)
x = torch.randn(64, 2)
model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
with gdviz.watch() as w:
    for _ in range(60):
        loss = torch.nn.functional.mse_loss(model(x), x[:, :1] * 3 + 1)
        loss.backward()
        optimizer.step()
        time.sleep({pause})
"""


def test_a_script_is_told_and_can_save(capsys, tmp_path, qapp):
    space = {"gdviz": gdviz}
    (tmp_path / "train.py").write_text(TRAINING.format(pause=0))
    exec(compile(TRAINING.format(pause=0), tmp_path / "train.py", "exec"), space)
    w = space["w"]
    assert w.findings[0].code == "no-zero-grad"
    assert f"[no-zero-grad] {w.findings[0].where}" in capsys.readouterr().err
    gdviz.save(tmp_path / "run.gdrec", w)
    assert storage.load(tmp_path / "run.gdrec").tracks[0].losses.tolist() == w.losses.tolist()
    gdviz.save(tmp_path / "run.png", w, size=(600, 400))
    assert QImage(str(tmp_path / "run.png")).width() == 600
    with pytest.raises(gdviz.InputError, match="no set-up"):
        gdviz.show(w, lr=0.1)


@pytest.mark.runs("torch")
@pytest.mark.filterwarnings("ignore:Proactor event loop")  # The test's own client says it, on Windows.
def test_a_training_updates_in_its_cell():
    with kernel() as run:
        cell = run(TRAINING.format(pause=0.05))
        *drafts, _last = cell.updates
        assert len({draft["text/plain"] for draft in drafts}) > 1
        assert "no-zero-grad" in drafts[-1]["text/plain"]
        assert re.search(r"\[no-zero-grad\] In\[\d+\]:\d+", cell.text)
        assert cell.frames[0].std() > 10
        if sys.platform == "linux":  # Other systems always have a display, where this opens the window.
            assert run("gdviz.show(w)").text == cell.text
        frames = run("w.animate(seconds=0.3)").frames
        assert (frames[0] != frames[-1]).any()
