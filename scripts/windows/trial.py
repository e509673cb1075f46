"""`trial.py INSTALLER FOLDER`: a student's life with the installer, under Wine. scripts/test-windows runs it."""

import json
import os
import pty
import select
import shutil
import signal
import sys
import time
import tomllib
from pathlib import Path

import av
import numpy as np
import pefile
from PIL import Image
from pypdf import PdfReader
from runtime import PACKAGES, PYTHON, conda_for_windows
from wine import PATIENCE, Wine, wait_for

_READ_PATH = """
import json, winreg
print(json.dumps(winreg.QueryValueEx(winreg.OpenKey(winreg.HKEY_CURRENT_USER, "Environment"), "Path")))
"""
_SPY = """
import atexit, sys
import gdviz
from gdviz.formula.machine import is_loaded, machine

class Plain(gdviz.Optimizer):
    def step(self, theta, g, lr, t, state, f):
        return {"step": -lr * g}

atexit.register(lambda: print("compiled" if is_loaded() and machine() else "not so", file=sys.stderr))
"""
_EXPANDABLE = 2
_UNINSTALL_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\gdviz"
_NO_LANG = "set LANG=&"
"""Windows has no such variable: gdviz must find the language without it."""

_LEFT_VIEW, _RIGHT_VIEW = (300, 200, 650, 650), (790, 310, 1040, 540)
"""Parts of the screen within the lesson's map and its surface."""

_EMBLEM = (440, 220, 590, 370)
"""Where the installer's first and last pages show the icon."""

_FILLED, _EMPTY = 0.08, 0.02
"""Shares of coloured pixels: a map or a surface has more than the first, and plain text less than the second."""

_MOVED = 500
"""Pixels that a drawn path changes, at the least."""


def colored(picture: Image.Image) -> float:
    return float(np.mean(np.ptp(np.asarray(picture.convert("RGB")), axis=2) > 30))


def changed(before: Image.Image, after: Image.Image, box: tuple[int, ...]) -> int:
    return int(np.any(np.asarray(before.crop(box)) != np.asarray(after.crop(box)), axis=2).sum())


class Trial:
    def __init__(self, installer: Path, folder: Path) -> None:
        self.installer, self.folder, self.wine = installer, folder, Wine(folder)
        self.home = self.wine.drive / "我的 程序" / "gd viz"
        self.work = self.wine.drive / "作业 1"
        self.own_python = self.wine.drive / "own" / "python.exe"
        self.long_path = ";".join(["C:\\own", *(f"%USERPROFILE%\\工具 {n}\\bin" for n in range(100))]) + ";"

    def gdviz(self, words: str, **options: object) -> tuple[bytes, bytes]:
        """As typed at the prompt, so that it is found on PATH. Wine itself reads only the start of a long one."""
        self.wine.environment["WINEPATH"] = self.extended_path[0]
        return self.wine.run("cmd", "/c", f"{_NO_LANG}gdviz {words}", cwd=self.work, **options)

    def user_path(self) -> list:
        return json.loads(self.wine.run(self.own_python, "-c", _READ_PATH)[0])

    def shortcuts(self) -> list[Path]:
        return list(self.wine.drive.glob("users/*/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/gdviz*"))

    def files(self) -> set[Path]:
        return {each for each in self.home.rglob("*") if each.is_file()}

    def open_lesson(self, name: str, surface: bool = True) -> str:
        """The window, once its views are drawn."""
        self.program = self.wine.start(self.home / "launchers" / "gdviz-gui.exe", "--lesson", "momentum", cwd=self.work)
        window = self.window()
        views = [_LEFT_VIEW, _RIGHT_VIEW][: 1 + surface]
        wait_for("the views", lambda: all(colored(self.wine.screenshot().crop(each)) > _FILLED for each in views))
        time.sleep(2)
        self.wine.screenshot().save(self.folder / f"{name}.png")
        assert self.wine.windows("gdviz") == [window], "A dialog has opened."
        return window

    def window(self) -> str:
        window = wait_for("the window", lambda: self.wine.windows("gdviz"))[0]
        self.wine.xdotool("sleep", 1, "windowmove", window, 0, 0, "windowsize", window, 1366, 768)
        return window

    def close(self, window: str) -> None:
        self.wine.press(window, "ctrl+q")
        assert self.program.wait(PATIENCE) == 0
        wait_for("the window to close", lambda: not self.wine.windows("gdviz"))

    def install(self, language: str, *options: str) -> None:
        """Through the installer's pages. The last one's box that starts gdviz is cleared."""
        wine = self.wine
        process = wine.start(self.installer, *options)
        window = wait_for("the installer", lambda: wine.windows("gdviz"))[0]
        for page in "welcome", "folder":
            time.sleep(3)
            wine.screenshot().save(self.folder / f"installer-{language}-{page}.png")
            wine.press(window, "Return")
        wait_for("any earlier version to go", lambda: not self.shortcuts())
        wait_for("the last page", lambda: self.shortcuts() and colored(wine.screenshot().crop(_EMBLEM)) > _FILLED)
        wine.screenshot().save(self.folder / f"installer-{language}-finished.png")
        wine.press(window, "space", "Return")
        assert process.wait(PATIENCE) == 0

    def step_install(self) -> None:
        """Install on Chinese Windows, for a user with a long PATH, in a folder with spaces and Chinese"""
        wine = self.wine
        wine.boot()
        wine.restart(chinese=True)
        self.work.mkdir()
        conda_for_windows(self.own_python.parent, f"python={PYTHON}")
        shutil.rmtree(self.own_python.with_name("lib"), ignore_errors=True)  # It would hide Lib.
        wine.run("reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", self.long_path, "/f")
        self.install("zh", *f"/D={wine.windows_path(self.home)}".split())  # NSIS wants it unquoted.
        wine.supply_missing_libraries(self.home / "runtime" / PACKAGES / "PySide6" / "Qt6Core.dll", self.own_python)
        self.extended_path = [f"{self.long_path}{wine.windows_path(self.home / 'launchers')};", _EXPANDABLE]
        assert self.user_path() == self.extended_path
        assert "GNU GENERAL PUBLIC LICENSE" in (self.home / "licences" / "common-licenses" / "GPL-3").read_text()
        self.installed = self.files()

    def step_start_menu(self) -> None:
        """Open the window from the Start menu, and refuse to uninstall while it is open"""
        self.wine.restart(chinese=True)  # Wine writes a shortcut's target in the code page alone.
        (shortcut,) = self.shortcuts()
        assert "gdviz-gui.exe" in shortcut.read_bytes().replace(b"\0", b"").decode("latin-1")
        with pefile.PE(self.home / "launchers" / "gdviz-gui.exe") as program:
            assert program.OPTIONAL_HEADER.Subsystem == pefile.SUBSYSTEM_TYPE["IMAGE_SUBSYSTEM_WINDOWS_GUI"]
        self.program = self.wine.start("start", self.wine.windows_path(shortcut))
        window = self.window()
        wait_for("the first race", lambda: colored(self.wine.screenshot().crop(_LEFT_VIEW)) > _FILLED)
        self.wine.screenshot().save(self.folder / "start-menu.png")
        self.wine.run(
            self.home / "uninstall-gdviz.exe", "/S", *f"_?={self.wine.windows_path(self.home)}".split(), status=3
        )
        assert self.files() >= self.installed
        self.close(window)

    def step_code_page(self) -> None:
        """Pipe the command's output in code page 936"""
        assert "收敛" in self.gdviz("run --lesson parabola")[0].decode("cp936")

    def step_lesson(self) -> None:
        """On English Windows, play a lesson and save it"""
        self.wine.restart()
        wine, window = self.wine, self.open_lesson("lesson")
        before = wine.screenshot()
        wine.press(window, "space")
        for view in _LEFT_VIEW, _RIGHT_VIEW:
            wait_for("a path", lambda view=view: changed(before, wine.screenshot(), view) > _MOVED)
        time.sleep(2)
        wine.screenshot().save(self.folder / "played.png")
        wine.press(window, "space", "ctrl+s")
        dialog = wait_for("the dialog", lambda: wine.windows("Save the experiment"))[0]
        wine.press(dialog, "ctrl+a")
        wine.xdotool("type", "--delay", 50, "C:\\mine.toml")
        wine.screenshot().save(self.folder / "saving.png")
        wine.press(dialog, "Return")
        saved = wine.drive / "mine.toml"
        wait_for("the saved file", saved.exists)
        assert tomllib.loads(saved.read_text("utf-8"))["problem"]["formula"] == "(x² + 25y²)/2"
        self.close(window)
        shutil.copy(saved, self.work / "山谷.toml")

    def step_exports(self) -> None:
        """Export PNG, PDF, MP4 and HTML"""
        self.gdviz("export 山谷.toml --view surface --size 600x500 -o 图.png")
        picture = Image.open(self.work / "图.png")
        assert picture.size == (600, 500) and colored(picture) > _FILLED
        self.gdviz("export 山谷.toml --view map,loss --title Ravine -o 图.pdf")
        assert "Ravine" in PdfReader(self.work / "图.pdf").pages[0].extract_text()
        self.gdviz("export 山谷.toml --view map --size 480x360 --seconds 1 --fps 10 -o 图.mp4")
        with av.open(self.work / "图.mp4") as video:
            first, *others = (frame.to_image() for frame in video.decode(video=0))
        assert len(others) == 9 and colored(first) > _FILLED and changed(first, others[-1], (0, 0, 480, 360)) > _MOVED
        self.gdviz("export --lesson parabola --scene 1 --lang zh -o 图.html")
        page = (self.work / "图.html").read_text("utf-8")
        assert "<svg" in page and "学习率" in page

    def step_command(self) -> None:
        """Run the command through pipes, with another Python's variables set"""
        (self.work / "other").mkdir()
        (self.work / "other" / "numpy.py").write_text("raise SystemExit('The wrong numpy.')")
        foreign = {"PYTHONPATH": "other", "PYTHONHOME": "C:\\nowhere"}
        assert "converged" in self.gdviz("run 山谷.toml", variables=foreign)[0].decode("cp1252").lower()
        assert "收敛" in self.gdviz("run 山谷.toml --lang zh")[0].decode("utf-8")
        output, errors = self.gdviz("run --function nowhere", status=2)
        assert not output and b"nowhere" in errors

    def step_compiled_map(self) -> None:
        """Map basins with compiled steps"""
        (self.work / "spy.py").write_text(_SPY)
        output, errors = self.gdviz("basins --function himmelblau --plugin spy.py --optimizer gd:lr=0.01 --json")
        assert errors.split()[-1] == b"compiled", errors
        found = sorted(each["theta"] for each in json.loads(output)["minima"])
        himmelblau = [[-3.779310, -3.283186], [-2.805118, 3.131313], [3, 2], [3.584428, -1.848127]]
        np.testing.assert_allclose(found, himmelblau, atol=1e-6)  # They are given to six places.

    def step_interrupt(self) -> None:
        """Stop the command with Ctrl+C"""
        (self.work / "slow.py").write_text("import time\nprint('waiting')\nwhile True: time.sleep(0.1)\n")
        terminal, inside = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], inside)
        words = self.home / "launchers" / "gdviz.exe", "run", "--function", "beale", "--plugin", "slow.py"
        process = self.wine.start(*words, cwd=self.work, preexec_fn=lambda: os.login_tty(0), **streams)
        shown = b""
        while b"waiting" not in shown:
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += os.read(terminal, 4096)
        os.write(terminal, b"\x03")
        assert process.wait(PATIENCE) == 130, process.returncode

    def step_watch(self) -> None:
        """Watch a script in the user's own Python"""
        (self.work / "stand-in").mkdir()
        (self.work / "stand-in" / "torch.py").touch()
        (self.work / "train.py").write_text(
            "import json, os, sys\n"
            "json.dump([sys.executable, os.environ['PYTHONPATH'], os.environ['PATH']], open('ran', 'w'))"
        )
        self.gdviz("watch --no-window train.py", variables={"PYTHONPATH": "stand-in"})
        python, modules, programs = json.loads((self.work / "ran").read_text())
        assert (python.lower(), modules) == ("c:\\own\\python.exe", "stand-in") and "runtime" not in programs

    def step_no_driver(self) -> None:
        """Draw the surface with no OpenGL driver, and open with no OpenGL at all"""
        self.wine.restart(opengl=False)
        self.close(self.open_lesson("no-driver"))
        fallback = self.home / "runtime" / PACKAGES / "PySide6" / "opengl32sw.dll"
        fallback.unlink()
        window = self.open_lesson("no-opengl", surface=False)
        assert colored(self.wine.screenshot().crop(_RIGHT_VIEW)) < _EMPTY
        self.close(window)

    def step_upgrade(self) -> None:
        """Install over the earlier version, among the user's files"""
        self.kept = {self.home / "山谷.toml", self.home / "runtime" / PACKAGES / "gdviz" / "notes.txt"}
        for each in self.kept:
            shutil.copy(self.work / "山谷.toml", each)
        self.install("en")
        assert self.files() == self.installed | self.kept, self.files() ^ self.installed
        assert self.user_path() == self.extended_path

    def step_uninstall(self) -> None:
        """Uninstall, and find the user's work and PATH as they were"""
        self.wine.run("reg", "query", _UNINSTALL_KEY)
        self.wine.run(self.home / "uninstall-gdviz.exe", "/S")
        wait_for("the uninstaller", lambda: self.wine.start("reg", "query", _UNINSTALL_KEY).wait())
        assert self.files() == self.kept
        assert all(each.read_bytes() == (self.work / "山谷.toml").read_bytes() for each in self.kept)
        assert list(self.wine.drive.glob("users/*/AppData/Roaming/gdviz/gdviz.ini"))
        assert self.user_path() == [self.long_path, _EXPANDABLE] and not self.shortcuts()


def main(installer: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    trial = Trial(installer, folder)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Wine and Xvfb must not be left running.
    try:
        for step in (value for name, value in vars(Trial).items() if name.startswith("step_")):
            print(step.__doc__, end="… ", flush=True)
            began = time.monotonic()
            step(trial)
            print(f"{time.monotonic() - began:.0f} s", flush=True)
    except Exception:
        if "DISPLAY" in trial.wine.environment:
            trial.wine.screenshot().save(folder / "failure.png")
        raise
    finally:
        trial.wine.stop()
    print(f"All passed. The screenshots are in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
