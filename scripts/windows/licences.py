"""The folder `licences`: a text for everything that is bundled, or else no installer."""

import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from importlib.metadata import Distribution, distributions
from io import BytesIO
from pathlib import Path

from fontTools.ttLib import TTFont

_HERE = Path(__file__).parent
_TEXT = re.compile(r"licen[cs]e|copying|notice|authors|cc0 legal|\.cyclonedx\.json$", re.IGNORECASE)
_NOT_GRANTED = "LicenseRef-Qt-Commercial.txt"
"""The only text in Qt's wheels, and not the licence under which Qt is bundled."""

_FONTS = ".ttf", ".otf"
_FONT_COPYRIGHT, _FONT_LICENCE = 0, 13
_INTRODUCTION = """\
Software by others that is installed with gdviz

Each part has a folder here with its licence. None of these is a licence for gdviz's own code.
The video library's codecs x264 and x265, and FFmpeg as it is linked to them, are under the GNU GPL.
Qt and PySide6 are under the GNU LGPL. Their DLLs, in runtime\\Lib\\site-packages\\PySide6, may be replaced.

A file named debian-*.txt is Debian's record of the same project, perhaps of another version. Where it, or another
text, refers to a licence such as the GPL, the full text is in the folder common-licenses.
"""


def gather_licences(folder: Path, packages: Path, conda_records: list[dict], scratch: Path) -> None:
    """`packages` is site-packages, and `conda_records` are the conda packages that have a file in the installer."""
    entries = tomllib.loads((_HERE / "licences.toml").read_text("utf-8"))
    claimed = {name: _claimed(packages, entry) for name, entry in entries.items()}
    entries = {name: entry for name, entry in entries.items() if claimed[name] or "files" not in entry}
    binaries = {each for each in packages.rglob("*") if each.suffix.lower() in (".dll", ".exe", *_FONTS)}
    lacking = [str(each.relative_to(packages)) for each in binaries.difference(*claimed.values())]
    listed: dict[str, str] = {}

    for record in conda_records:
        texts = Path(record["extracted_package_dir"], "info", "licenses")
        if texts.is_dir():
            shutil.copytree(texts, folder / record["name"])
        listed[record["name"]] = f"{record['version']}: {record['license']}"

    supplied = {"gdviz"}.union(*(entry.get("wheels", ()) for entry in entries.values()))
    for wheel in distributions(path=[str(packages)]):
        name = re.sub(r"[-.]", "_", wheel.name.lower())
        if name not in supplied:
            _copy_texts(wheel, folder / name)
            listed[name] = f"{wheel.version}: {_declared(wheel)}"

    debian = _debian_records({name for entry in entries.values() for name in entry.get("debian", ())}, scratch)
    for name, entry in entries.items():
        _fill_entry(folder / name, entry, claimed[name], debian)
        listed[name] = entry["licence"]
        if "source" in entry:
            listed[name] += f"\n    Source: {entry['source']}"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")

    lacking += [name for name in listed if not any(map(_is_text, (folder / name).rglob("*")))]
    if lacking:
        sys.exit(f"No licence text for: {', '.join(sorted(lacking))}. Add it to scripts/windows/licences.toml.")
    parts = [f"{name}\n    {listed[name]}\n" for name in sorted(listed, key=str.lower)]
    (folder / "README.txt").write_text("\n".join([_INTRODUCTION, *parts]), "utf-8", newline="\r\n")


def _is_text(path: Path) -> bool:
    return path.is_file() and path.suffix != ".json" and not path.name.startswith("AUTHORS") and path.stat().st_size > 0


def _claimed(packages: Path, entry: dict) -> set[Path]:
    return {each for pattern in entry.get("files", ()) for each in packages.glob(pattern)}


def _declared(wheel: Distribution) -> str:
    declared = wheel.metadata.get("License-Expression") or wheel.metadata.get("License") or ""
    if declared and "\n" not in declared:
        return declared
    return "see its text"


def _copy_texts(wheel: Distribution, folder: Path) -> None:
    """Paths are flattened, as numpy's would pass Windows's limit of 260 characters in a deep folder."""
    folder.mkdir(parents=True)
    for file in wheel.files or ():
        if _TEXT.search(file.name) and file.suffix not in (".py", ".pyc") and file.name != _NOT_GRANTED:
            target = folder / file.name
            if not file.parent.name.endswith(("licenses", ".dist-info")):
                target = folder / f"{file.parent.name}-{file.name}"
            if target.exists() and target.read_bytes() != file.read_binary():
                target = folder / "-".join(file.parts[-3:])
            shutil.copy(file.locate(), target)


def _fill_entry(folder: Path, entry: dict, files: set[Path], debian: dict[str, bytes]) -> None:
    folder.mkdir()
    for name in entry.get("debian", ()):
        (folder / f"debian-{name}.txt").write_bytes(debian[name])
    for name in entry.get("texts", ()):
        shutil.copy(_HERE / "licences" / name, folder)
    if "within" in entry:
        shutil.copytree(folder.parent / entry["within"], folder, dirs_exist_ok=True)
    for font in (each for each in files if each.suffix in _FONTS):
        names = TTFont(font)["name"]
        notices = names.getDebugName(_FONT_COPYRIGHT), names.getDebugName(_FONT_LICENCE)
        (folder / f"{font.stem}.txt").write_text("\n\n".join(notices), "utf-8")


def _debian_records(names: set[str], scratch: Path) -> dict[str, bytes]:
    """Each package's copyright file. The packages are downloaded, and not installed."""
    scratch.mkdir()
    done = subprocess.run(["apt-get", "download", "-qq", *names], cwd=scratch, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"apt-get could not fetch the licence texts. Run apt-get update first.\n{done.stderr}")
    records = {}
    for name in names:
        files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", next(scratch.glob(f"{name}_*.deb"))])
        with tarfile.open(fileobj=BytesIO(files)) as archive:
            records[name] = archive.extractfile(f"./usr/share/doc/{name}/copyright").read()
    return records
