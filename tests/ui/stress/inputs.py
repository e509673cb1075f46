"""What the random user types, and the files that it finds."""

import sys

from gdviz.recording import storage
from gdviz.ui.annotating.dialog import AnnotationDialog
from gdviz.ui.dialogs.exporting import ExportDialog
from gdviz.ui.dialogs.page_words import PageDialog
from gdviz.ui.dialogs.theory import TheoryDialog
from gdviz.ui.watch.dialogs import WatchDialog
from gdviz.ui.watch.figure import RecordingExportDialog
from tests.homework.scenes import BOWL, CURVE, as_later_scene, edited
from tests.recordings import recording

NUMBERS = "0.5|0.01|0.9|1|2|3|8|40|300|2000|1e-4|1,2|-1.5,0.5|1,1,1|-3,3|-2,2,-1,3|4,4|".split("|")  # noqa: SIM905
NONSENSE = ["0", "-1", "1e308", "1e-320", "nan", "inf", "1e7", "abc", "1,,", "<b>&", "３", "%s{x}", "9" * 400, "5,1"]
FORMULAS = [
    *("x^2", "x^4 - 3x^2 + x", "abs(x)", "log(x)", "sqrt(x) + y^2", "x^2 + 10y^2", "x^2 - y^2", "sin(x) cos(y)", "1/x"),
    *("exp(x y)", "x^2 + 2y^2 + 3z^2", "a^2 + b^2 + (c - 1)^4 + d^2", "x + y", "a*x + b", "a*exp(b*x)", "2x, 6y", "7"),
    *("0.5(x^2 + c y^2)", "(x - 2)^2 + y^2 s.t. x + y <= 1", "x^2 + y^2 s.t. x >= r"),
    *("x^^", "(x", "", "import os", "0: 1 2\n1: 0.8 1.2\n2: 0.64 0.72", "1\n0.8\nnan"),
    *(
        "Epoch 0, Loss: 9.1\nEpoch 10, Loss: 2e9\nEpoch 20, Loss: nan",
        "it 0: w=1 b=2\nit 5: w=1.5 b=1\nit 10: w=2 b=0.5",
    ),
]
CONSTRAINED = [
    *("0.5(x^2 + c y^2)", "(x - 2)^2 + y^2 s.t. x^2 + y^2 <= r^2", "x^4 - k x^2 s.t. x >= 0.5"),
    "x^2 + 2y^2 + 3z^2 s.t. x + y + z = 1",
]
CONSTRAINTS = [
    *("x >= 1", "x^2 + y^2 <= 1", "x^2 + y^2 <= r^2", "-1 <= x <= 1\n-1 <= y <= 2", "x + y = 1\nx, y >= 0", "x y >= 1"),
    *("x^2 + y^2 = 4", "a >= 0", "b <= k", "x <= 0\nx >= 1", "x <=", "", ""),
]
LAYERS = ["2", "4", "3,3", "1", ""]
SHARES = ["0.2", "0.5", "0.9", ""]
TABLES = [
    "x,y\n1,2.1\n2,3.9\n3,6.2\n4,8.1\n5,9.7",
    "a\tb\tkind\n1\t5\tno\n2\t3\tno\n3\t4\tyes\n4\t1\tno\n5\t2\tyes\n6\t6\tyes",
    "面积;房间;区;价格\n50,5;1;东;100\n80;2;西;170\n;3;东;200\n120;3;北;260\n95;2;西;190",
    "1 1\n1 1",
    "y\n3",
    "nothing here",
    "",
]
PLUGIN = """
import numpy as np
import gdviz

class Soft(gdviz.Optimizer):
    beta: float = 0.9

    def init(self, theta):
        return {"m": np.zeros_like(theta)}

    def step(self, theta, g, lr, t, state, f):
        m = self.beta * state["m"] + (1 - self.beta) * g
        return {"m": m, "step": -lr * np.tanh(m)}
"""
WORDS = [
    *("Plain words", "**Bold** and *italic*", r"$\eta < 2/L$", r"最小值点 $\theta^*$，**学习率**", "$5 and $6"),
    *(r"$$\sum_{i=1}^n \frac{(y_i - \hat y_i)^2}{\sqrt{n}}$$", r"$\begin{pmatrix} 1 \\ \text{十} \end{pmatrix}$"),
    *(r"$\frac{1$", r"$\nothing$ $x^$", "<img src=x> &amp;", "one\ntwo\n\nthree", "😀 שלום", "a long sentence " * 60),
    *("none", "auto", ""),
]
SIZES = ["800x600", "300x200", "100x100", "3.25x2.4in", "85x60mm", "8.5cm", "0.5in", "641x481", "8,5cm", "", ""]
FONTS = ["DejaVu Serif", "serif", "No Such Font", "", ""]
CURVES = ["10/k", "R(1 - mu/L)^k; 1/k^2", "L R^2/(2k)", "log(-k)", "exp(k)", "0", "k +", ""]
TRAINING = """
import torch

torch.manual_seed(0)
x = torch.linspace(-1, 1, 32)[:, None]
model = torch.nn.Sequential(torch.nn.Linear(1, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=3.0)
for step in range(200):
    optimizer.zero_grad()
    loss = ((model(x) - x**2) ** 2).mean()
    loss.backward()
    optimizer.step()
print("Last loss:", loss.item())
"""
RECORDINGS = [
    {},
    {"steps": 1, "layers": 1, "size": 1},
    {"steps": 60, "nan_from": 30},
    {"steps": 3000, "layers": 30, "noise": 0.5, "every": 100},
]


def write_files(folder):
    lesson = (
        edited(BOWL, "title = ", 'lesson = { title = "Mine", course = "Own" }\ntitle = ') + as_later_scene(CURVE)
    ).replace("\n[problem]", "\n[scenes.problem]")
    texts = {f"table{index}.csv": text for index, text in enumerate(TABLES)}
    texts |= {"soft.py": PLUGIN, "train.py": TRAINING, "broken.py": "print('Loading')\nraise ValueError('<b>')"}
    texts |= {"damaged.toml": "version = 1\n[problem]\nformula = 'x^^'", "damaged.gdrec": "gdviz recording 1\n{"}
    texts |= {"stuck.toml": "version = 1\nstart = [-1.0]\n[problem]\nformula = 'log(x)'", "lesson1.toml": lesson}
    texts["lesson2.toml"] = edited(lesson, '"Mine"', '"Mine too"', '["lr"]', '["optimizer", "start", "l1"]')
    texts |= {"class/ann.toml": edited(lesson, "lr = 0.01", "lr = 0.18"), "class/李.toml": BOWL, "class/bob.toml": "?"}
    (folder / "class").mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    for index, shape in enumerate(RECORDINGS):
        storage.save(recording(str(folder / "broken.py"), **shape), folder / f"run{index}.gdrec")


def texts_in_dialog(box):
    """What is usually typed into this box of a dialog. None where that is a number or a formula."""
    dialog = box.window()
    if isinstance(dialog, PageDialog) or (isinstance(dialog, AnnotationDialog) and box is dialog.text):
        return WORDS
    if isinstance(dialog, TheoryDialog) and box is dialog.curves.line:
        return CURVES
    if isinstance(dialog, WatchDialog):
        choices = {dialog.script: ["broken.py", "missing.py"], dialog.python: [sys.executable, ""]}
        return choices.get(box, ["--rate 0.1", "'", ""])
    if isinstance(dialog, ExportDialog | RecordingExportDialog):
        controls = {control: name for name, control in dialog.options.controls.items()}
        choices = {"font": FONTS, "font_size": ["8", "9pt", "30", ""], "line_width": ["0.1", "2", "20", ""]}
        choices["dpi"] = ["30", "150", ""]
        if box in controls:
            return choices.get(controls[box], WORDS)
        return SIZES if box is dialog.pixels.line else ["0.2", "0.5"]
    return None
