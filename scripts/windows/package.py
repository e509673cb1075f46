"""`package.py FOLDER` builds the installer there. scripts/package-windows runs it."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import Distribution, EntryPoint, distributions
from pathlib import Path, PureWindowsPath

from licences import gather_licences
from PIL import Image
from runtime import PACKAGES, PYTHON_DLL, compile_bytecode, make_runtime

MOST_MEGABYTES = 170

_HERE = Path(__file__).resolve().parent
_PROJECT = _HERE.parents[1]
_ICON_SIZES = 256, 64, 48, 40, 32, 24, 20, 16
_SIDE_SIZE, _SIDE_COLOR = (328, 628), "#e8eff9"
"""The picture beside the first and last pages. It is twice NSIS's size, for sharp screens."""

_SUBSYSTEMS = {"console_scripts": "console", "gui_scripts": "windows"}


def main(output: Path) -> None:
    build = output / "build"
    installed, runtime = build / "installed", build / "installed" / "runtime"
    shutil.rmtree(build, ignore_errors=True)
    for earlier in output.glob("gdviz-*-setup.exe"):
        earlier.unlink()
    runtime.mkdir(parents=True)

    print("Fetching Python and the wheels", flush=True)
    _run("uv", "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", build, _PROJECT)
    conda_records = make_runtime(runtime, next(build.glob("*.whl")), build / "conda")
    shutil.copy(_HERE / "user_path.py", runtime)
    (gdviz,) = distributions(name="gdviz", path=[str(runtime / PACKAGES)])
    _draw_pictures(build)
    _make_launchers(gdviz, build, installed / "launchers")

    print("Gathering licences", flush=True)
    gather_licences(installed / "licences", runtime / PACKAGES, conda_records, build / "debian")
    print("Compiling bytecode", flush=True)
    compile_bytecode(runtime)
    print("Packing", flush=True)
    unpacked = sum(each.stat().st_size for each in installed.rglob("*") if each.is_file())
    installer = _pack(gdviz, build, unpacked)
    megabytes = installer.stat().st_size / 1e6
    if megabytes > MOST_MEGABYTES:
        sys.exit(f"The installer is {megabytes:.1f} MB, and may be at most {MOST_MEGABYTES} MB.")
    print(
        f"Wrote {installer.rename(output / installer.name)}: {megabytes:.0f} MB, and {unpacked / 1e6:.0f} MB installed."
    )


def _run(*command: object) -> None:
    if subprocess.run([str(word) for word in command], env=os.environ | {"LC_ALL": "C.UTF-8"}).returncode:
        sys.exit(f"{command[0]} failed.")


def _numbers(version: str) -> list[str]:
    """Windows wants four numbers."""
    return [*filter(str.isdigit, version.split(".")), "0", "0", "0"][:4]


def _draw_pictures(build: Path) -> None:
    def icon(size: int) -> Image.Image:
        _run("resvg", "--width", size, _PROJECT / "resources/gdviz/icons/gdviz.svg", build / "icon.png")
        return Image.open(build / "icon.png").convert("RGBA")

    largest, *others = map(icon, _ICON_SIZES)
    largest.save(build / "gdviz.ico", append_images=others, sizes=[(size, size) for size in _ICON_SIZES])
    side, emblem = Image.new("RGB", _SIDE_SIZE, _SIDE_COLOR), icon(208)
    margin = (side.width - emblem.width) // 2
    side.paste(emblem, (margin, margin), emblem)
    side.save(build / "side.bmp")


def _make_launchers(gdviz: Distribution, build: Path, folder: Path) -> None:
    """This folder goes on PATH, so it holds nothing else: no python.exe to hide the user's, and no library."""
    folder.mkdir()
    resources = build / "resources.o"
    versions = f"-DVERSION={gdviz.version}", f"-DNUMBERS={','.join(_numbers(gdviz.version))}"
    for name in "launcher.rc", "launcher.manifest":
        shutil.copy(_HERE / name, build)
    subprocess.run(["x86_64-w64-mingw32-windres", *versions, "launcher.rc", resources.name], cwd=build, check=True)
    for group, subsystem in _SUBSYSTEMS.items():
        for entry in gdviz.entry_points.select(group=group):
            texts = {"PYTHON_DLL": PYTHON_DLL, "MODULE": entry.module, "FUNCTION": entry.attr}
            options = ["-Os", "-s", "-Wall", "-municode", f"-m{subsystem}", "-Wl,--stack,4194304"]
            options += [f'-D{name}="{text}"' for name, text in texts.items()]
            _run(
                "x86_64-w64-mingw32-gcc", *options, _HERE / "launcher.c", resources, "-o", folder / f"{entry.name}.exe"
            )


def _windowed(gdviz: Distribution) -> EntryPoint:
    entries = gdviz.entry_points.select(group="gui_scripts")
    if len(entries) != 1:
        sys.exit("The Start menu needs one entry under gui-scripts in pyproject.toml.")
    return next(iter(entries))


def _removals(installed: Path) -> str:
    """A watched script's Python adds bytecode of its own version, so bytecode is deleted by pattern."""
    lines = []
    for path in sorted(installed.rglob("*"), reverse=True):
        name = "$INSTDIR\\" + str(PureWindowsPath(path.relative_to(installed))).replace("$", "$$")
        if path.name == "__pycache__":
            lines.append(f'Delete "{name}\\*.pyc"')
        if path.is_dir():
            lines.append(f'RMDir "{name}"')
        elif path.parent.name != "__pycache__":
            lines.append(f'Delete "{name}"')
    return "\n".join(lines)


def _pack(gdviz: Distribution, build: Path, unpacked: int) -> Path:
    installer = build / f"gdviz-{gdviz.version}-setup.exe"
    (build / "removals.nsh").write_text(_removals(build / "installed"), "utf-8")
    defined = {
        "VERSION": gdviz.version,
        "NUMBERS": ".".join(_numbers(gdviz.version)),
        "BUILD": build,
        "OUTPUT": installer,
        "KILOBYTES": unpacked // 1024,
        "WINDOWED": _windowed(gdviz).name,
        "PYTHON_DLL": PYTHON_DLL,
    }
    options = [f"-D{name}={value}" for name, value in defined.items()]
    _run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *options, _HERE / "installer.nsi")
    return installer


if __name__ == "__main__":
    main(Path(sys.argv[1]))
