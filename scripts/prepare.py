"""Make .venv and install what is missing. With `dev`, add what the tests and checks need.

scripts/setup and scripts/setup.cmd find a Python and run this with it. It needs only the standard library.
"""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TORCH = "2.13.0"

DEBIAN_PACKAGES = [
    *("libgl1", "libegl1", "libgl1-mesa-dri", "libglib2.0-0", "libdbus-1-3", "libfontconfig1"),
    *("libxkbcommon0", "libxkbcommon-x11-0", "libxcb-cursor0", "libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1"),
    *("libxcb-randr0", "libxcb-render-util0", "libxcb-shape0", "libxcb-xkb1", "fonts-dejavu-core", "fonts-noto-cjk"),
]
DEBIAN_PACKAGES_FOR_TESTS = ["xvfb", "xauth", "poppler-utils", "libatomic1"]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def missing_debian_packages(dev: bool) -> list[str]:
    packages = list(DEBIAN_PACKAGES)
    if dev:
        packages += DEBIAN_PACKAGES_FOR_TESTS
        # The handouts' tests need a browser. Ubuntu's is a snap, which goes by another name.
        if platform.freedesktop_os_release()["ID"] == "debian":
            packages.append("chromium")
    if not importlib.util.find_spec("ensurepip"):
        packages.append(f"python{sys.version_info.major}.{sys.version_info.minor}-venv")
    listing = subprocess.check_output(["dpkg-query", "--show", "--showformat=${Package} ${Status}\n"], text=True)
    # Newer releases add t64 to some names.
    installed = {line.split()[0].removesuffix("t64") for line in listing.splitlines() if line.endswith("ok installed")}
    return [package for package in packages if package not in installed]


def install_debian_packages(packages: list[str]) -> None:
    """Anyone but root is asked first."""
    sudo = []
    if os.geteuid() != 0:
        sudo = ["sudo"]
        say(f"Install these system packages with sudo: {' '.join(packages)}? [y/N]")
        if not (sys.stdin.isatty() and sys.stdin.readline().lower().startswith("y")):
            say("Going on without them. The window may not open.")
            return
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    for command in ["update"], ["install", "-y", "--no-install-recommends", *packages]:
        subprocess.run([*apt, *command], stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def succeeds(*arguments: str, silent: bool = False) -> bool:
    """Run a module of .venv."""
    output = subprocess.DEVNULL if silent else sys.stderr
    return not subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT, stdout=output, stderr=output)


def pip_install(*arguments: str, silent: bool = False) -> bool:
    """Only wheels are taken, so that nobody needs a compiler."""
    return succeeds("pip", "install", "--quiet", "--only-binary", ":all:", *arguments, silent=silent)


def install_cpu_torch() -> None:
    """PyTorch's usual build for Linux brings gigabytes of CUDA. uv knows where the CPU build is, if pip does not."""
    if pip_install(f"torch=={TORCH}+cpu", silent=True):
        return
    with_uv = "uv", "pip", "install", "--python", str(PYTHON), "--torch-backend", "cpu", f"torch>={TORCH}"
    if not (pip_install("uv") and succeeds(*with_uv, silent=True)):
        say("PyTorch's CPU build cannot be reached. Taking the usual build, which is several gigabytes.")


def install(dev: bool) -> None:
    """A copy of pyproject.toml in .venv records what was last installed."""
    project = (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / ("installed-dev" if dev else "installed")
    if PYTHON.exists() and stamp.exists() and stamp.read_bytes() == project:
        return
    say("Installing gdviz into .venv. The first time takes a minute or two.")
    is_new = not VENV.exists()
    if not (PYTHON.exists() and succeeds("pip", "--version", silent=True)):
        subprocess.run([sys.executable, "-m", "venv", VENV], stdout=sys.stderr, check=True)
    if dev and sys.platform == "linux":
        install_cpu_torch()
    if not pip_install("--editable", ".[dev]" if dev else "."):
        if is_new:  # The next try may be with another Python.
            shutil.rmtree(VENV)
        sys.exit(
            "gdviz could not be installed. If the network is fine, a library may have no build for this Python yet: "
            "install Python 3.14, and set the variable PYTHON to its path."
        )
    for each in stamp, VENV / "installed":
        each.write_bytes(project)


def main() -> None:
    if sys.argv[1:] not in ([], ["dev"]):
        sys.exit("Usage: setup [dev]")
    dev = sys.argv[1:] == ["dev"]
    try:
        if sys.platform == "linux" and shutil.which("apt-get") and shutil.which("dpkg-query"):
            packages = missing_debian_packages(dev)
            if packages:
                install_debian_packages(packages)
        install(dev)
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"gdviz could not be set up. {error}")


if __name__ == "__main__":
    main()
