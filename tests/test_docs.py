"""Every example in the manual runs. A page's blocks run in order, in one folder and one namespace.

- A block whose first line is a comment with a file name, such as `# line.toml`, is written to that file.
- Any other `python` block is executed.
- In `sh` and unmarked blocks, each `gdviz` line is run, unless it needs a file that the page does not make.

No window opens: an example goes as far as asking for one.
"""

import itertools
import re
import shlex
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from gdviz.cli import main
from gdviz.core.i18n import set_language
from gdviz.optimizers import OPTIMIZERS

ROOT = Path(__file__).parents[1]
PAGES = [path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```" in path.read_text("utf-8")]


def commands(block):
    for line in re.findall(r"(?m)^gdviz\b.*", block.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        inputs = [word for flag, word in itertools.pairwise(words) if flag not in ("-o", "--save")]
        if all(
            Path(word).exists() for word in inputs if re.fullmatch(r"[\w/-]+\.(csv|tsv|txt|dat|xlsx|toml|py)", word)
        ):
            yield words


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_examples(page, tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("gdviz.ui.application.launch", Mock())
    known, space = dict(OPTIMIZERS), {"__name__": "__main__"}
    try:
        for kind, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8")):
            if named := re.match(r"# ([\w-]+\.\w+)\n", block):
                Path(named[1]).write_text(block[named.end() :], "utf-8")
            elif kind == "python":
                exec(compile(block, page.name, "exec"), space)
            elif kind in ("sh", ""):
                for words in commands(block):
                    monkeypatch.setattr(sys, "argv", words)
                    with pytest.raises(SystemExit) as ended:
                        main()
                    assert ended.value.code == 0, shlex.join(words)
                    set_language("en")
    finally:
        OPTIMIZERS.clear()
        OPTIMIZERS.update(known)
