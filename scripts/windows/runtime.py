"""The folder `runtime`: conda-forge's Python for Windows and gdviz's wheels, without what gdviz cannot reach."""

import compileall
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from py_compile import PycInvalidationMode

import pefile

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PYTHON_DLL = f"python{PYTHON.replace('.', '')}.dll"
PACKAGES = Path("Lib/site-packages")

_UNUSED_PYTHON = """
    DLLs/*.ico DLLs/_*test*.pyd DLLs/xx*.pyd DLLs/_msi.pyd DLLs/_sqlite3.pyd DLLs/_tkinter.pyd Lib/**/__pycache__
    Lib/ensurepip Lib/idlelib Lib/lib2to3 Lib/msilib Lib/pydoc_data Lib/site-packages Lib/sqlite3 Lib/test Lib/tkinter
    Lib/turtle.py Lib/turtledemo Lib/venv DLLs/*.pdb
"""
_UNUSED_PACKAGES = """
    .lock bin */direct_url.json */uv_*.json **/tests **/include **/*.pyi **/*.pxd **/*.pyx **/*.lib **/*.pdb
    numpy/f2py numpy/random/_examples pyqtgraph/examples shiboken6/lib
    OpenGL/EGL OpenGL/GLES* OpenGL/GLSC2 OpenGL/GLUT OpenGL/GLX OpenGL/Tk
"""
_PYQTGRAPH_QT = {"QtCore", "QtGui", "QtOpenGL", "QtOpenGLWidgets", "QtSvg", "QtWidgets"}
_QT_FILES = """
    *.py opengl32sw.dll support/*.py translations/qtbase_zh_CN.qm plugins/iconengines/qsvgicon.dll
    plugins/imageformats/qsvg.dll plugins/imageformats/qjpeg.dll plugins/imageformats/qgif.dll
    plugins/platforms/qwindows.dll plugins/platforms/qoffscreen.dll
"""


def conda_for_windows(folder: Path, *packages: str) -> None:
    options = "--yes", "--platform", "win-64", "--override-channels", "--channel", "conda-forge"
    done = subprocess.run(["micromamba", "create", *options, "--prefix", folder, *packages], capture_output=True)
    if done.returncode:
        sys.exit(f"micromamba could not fetch {' '.join(packages)}:\n{done.stderr.decode()}")


def make_runtime(runtime: Path, wheel: Path, conda: Path) -> list[dict]:
    """Fill `runtime`, by way of the environment `conda`. Returns the records of the conda packages that it draws on."""
    conda_for_windows(conda, f"python={PYTHON}")
    for name in "DLLs", "Lib":
        shutil.copytree(conda / name, runtime / name)
    for name in "python.exe", "pythonw.exe", "python3.dll", PYTHON_DLL:
        shutil.copy(conda / name, runtime)
    _remove(_matches(runtime, _UNUSED_PYTHON))
    # With this file, Python heeds neither PYTHONPATH, PYTHONHOME nor another Python's keys in the registry.
    (runtime / PYTHON_DLL).with_suffix("._pth").write_text(".\nDLLs\nLib\nLib\\site-packages\nimport site\n")

    packages = runtime / PACKAGES
    target = "--python-platform", "x86_64-pc-windows-msvc", "--python", sys.executable, "--only-binary", ":all:"
    subprocess.run(["uv", "pip", "install", "--quiet", *target, "--target", packages, wheel], check=True)
    _remove(_matches(packages, _UNUSED_PACKAGES))
    _trim_qt(packages)

    # Windows 10 has the universal C runtime.
    offered = [*conda.glob("Library/bin/*.dll"), *conda.glob("*.dll")]
    offered = [each for each in offered if not each.name.startswith(("api-ms-", "ucrtbase"))]
    for library in _linked(_matches(runtime, "**/*.dll **/*.pyd"), offered):
        shutil.copy(library, runtime)

    records = [json.loads(each.read_text()) for each in sorted(conda.glob("conda-meta/*.json"))]
    taken = {each.name for each in runtime.iterdir()}
    return [record for record in records if taken & {Path(name).name for name in record["files"]}]


def compile_bytecode(runtime: Path) -> None:
    """A first start would otherwise compile it. It is never checked, so the files' dates do not matter."""
    mode = PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(runtime / "Lib", quiet=1, stripdir=runtime, workers=0, invalidation_mode=mode):
        sys.exit("A bundled Python file does not compile.")


def _trim_qt(packages: Path) -> None:
    qt, modules = packages / "PySide6", set(_PYQTGRAPH_QT)
    for source in packages.glob("gdviz/**/*.py"):
        modules.update(re.findall(r"PySide6(?:\.| import )(Qt\w+)", source.read_text("utf-8")))
    kept = {qt / f"{name}.pyd" for name in modules} | set(_matches(qt, _QT_FILES))
    kept |= _linked([each for each in kept if each.suffix in (".dll", ".pyd")], qt.glob("*.dll"))
    folders = {folder for each in kept for folder in each.parents}
    _remove(set(qt.rglob("*")) - kept - folders)


def _linked(binaries: Iterable[Path], offered: Iterable[Path]) -> set[Path]:
    """Those of the offered libraries that the binaries need, directly or through each other."""
    left, waiting, found = {each.name.lower(): each for each in offered}, list(binaries), set()
    while waiting:
        with pefile.PE(waiting.pop(), fast_load=True) as binary:
            binary.parse_data_directories(
                [pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]], import_dllnames_only=True
            )
            names = {each.dll.decode().lower() for each in getattr(binary, "DIRECTORY_ENTRY_IMPORT", ())}
        needed = [left.pop(name) for name in names & left.keys()]
        waiting += needed
        found.update(needed)
    return found


def _matches(folder: Path, patterns: str) -> list[Path]:
    return [each for pattern in patterns.split() for each in folder.glob(pattern)]


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
