"""A Wine prefix of its own, on a screen of its own, that is enough like Windows 10 to run gdviz."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pefile
from PIL import Image, ImageGrab
from runtime import conda_for_windows

PATIENCE = 300
"""Seconds that any one thing may take."""

_FAILING = "GetColorProfileFromHandle", "CloseColorProfile", "WcsCreateIccProfile", "OpenColorProfileW"
_ABSENT = "mscoree,mshtml,winedbg.exe,winemenubuilder.exe="
_OVERRIDES = f"{_ABSENT};wbemprox=;ucrtbase,mscms=n,b;msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1=n"
"""Python's `platform` aborts in Wine's WMI. Wine's own C++ runtime would hide one that the installer forgot."""


def wait_for(what: str, look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.5)
    return found


class Wine:
    def __init__(self, folder: Path) -> None:
        self.folder, self.drive = folder, folder / "prefix" / "drive_c"
        self._screen: subprocess.Popen[bytes] | None = None
        (folder / "home").mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder / "home"),
            "USER": "student",
            "LANG": "C.UTF-8",
            "LOCPATH": str(folder / "locales"),
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": _ABSENT,
        }

    def boot(self) -> None:
        (self.folder / "locales").mkdir()
        for name, source in ("C.UTF-8", "C"), ("zh_CN.UTF-8", "zh_CN"):
            subprocess.run(["localedef", "-i", source, "-f", "UTF-8", self.folder / "locales" / name], check=True)
        self.run("wineboot", "--init")
        self.run("winecfg", "-v", "win10")
        self.restart()

    def restart(self, opengl: bool = True, chinese: bool = False) -> None:
        """Start again as another computer: with or without an OpenGL driver, and in English or Chinese."""
        self.stop()
        options = ["-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset", "-displayfd", "1"]
        if not opengl:
            options += ["-extension", "GLX"]
        self._screen = subprocess.Popen(["Xvfb", *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.environment["DISPLAY"] = f":{int(self._screen.stdout.readline())}"
        self.environment["LANG"] = "zh_CN.UTF-8" if chinese else "C.UTF-8"
        subprocess.run(["wineserver", "--persistent"], env=self.environment, check=True)
        self.start("cmd", "/c", "exit").wait(PATIENCE)  # Wine's services would otherwise hold a command's pipes open.

    def stop(self) -> None:
        """A wineserver serves one prefix, so this ends no other's programs."""
        for option in "--kill", "--wait":
            subprocess.run(["wineserver", option], env=self.environment, stderr=subprocess.DEVNULL)
        if self._screen:
            self._screen.terminate()
            self._screen.communicate()
            self._screen = None

    def supply_missing_libraries(self, qt_core: Path, python: Path) -> None:
        """What Windows 10 has and Wine 8 lacks. numpy needs Microsoft's own C runtime, which is beside `python`."""
        system, shims = self.drive / "windows" / "system32", self.folder / "shims"
        conda_for_windows(shims, "--no-deps", "icu")
        (icu,) = shims.glob("Library/bin/icuuc?*.dll")
        version = icu.stem.removeprefix("icuuc")
        for library in icu, icu.with_name(f"icudt{version}.dll"), python.with_name("ucrtbase.dll"):
            shutil.copy(library, system)
        with pefile.PE(qt_core) as binary:
            (used,) = (each.imports for each in binary.DIRECTORY_ENTRY_IMPORT if each.dll == b"icuuc.dll")
            names = [each.name.decode() for each in used]
        exports = {
            "icuuc": [f"{name} = {icu.stem}.{name}_{version}" for name in names],
            "bcryptprimitives": ["ProcessPrng = advapi32.SystemFunction036"],
            "mscms": [f"{name} = fail" for name in _FAILING],
        }
        (shims / "fail.c").write_text("void *fail(void) { return 0; }")
        for name, lines in exports.items():
            (shims / "shim.def").write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *lines, ""]))
            command = ["x86_64-w64-mingw32-gcc", "-shared", "-nostdlib", "-Wl,-e,0", "fail.c", "shim.def"]
            subprocess.run([*command, "-o", system / f"{name}.dll"], cwd=shims, check=True)
        self.environment["WINEDLLOVERRIDES"] = _OVERRIDES
        self.restart()

    def windows_path(self, path: Path) -> str:
        if path.is_relative_to(self.drive):
            return "C:\\" + "\\".join(path.relative_to(self.drive).parts)
        return "Z:" + str(path).replace("/", "\\")

    def start(self, *words: Any, variables: dict[str, str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        return subprocess.Popen(["wine", *words], env=self.environment | (variables or {}), **quiet | options)

    def run(self, *words: Any, status: int = 0, **options: Any) -> tuple[bytes, bytes]:
        """Its output and errors, through pipes."""
        if "DISPLAY" in self.environment:
            options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(*words, **options)
        output, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, f"{words} ended with {process.returncode}: {output!r} {errors!r}"
        return output, errors

    def xdotool(self, *words: object) -> str:
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout.strip()

    def windows(self, title: str) -> list[str]:
        return self.xdotool("search", "--onlyvisible", "--name", title).split()

    def press(self, window: str, *keys: str) -> None:
        self.xdotool("windowfocus", "--sync", window, "sleep", 0.5, "key", "--delay", 300, *keys)

    def screenshot(self) -> Image.Image:
        return ImageGrab.grab(xdisplay=self.environment["DISPLAY"])
