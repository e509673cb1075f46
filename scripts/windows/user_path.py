"""`user_path.py add|remove FOLDER`: the installer's change to the user's PATH.

NSIS cannot make it, as its strings end at 1,024 characters. Other entries keep their spelling, order and %NAMES%.
"""

import ntpath
import sys
import winreg


def edited(path: str, folder: str, add: bool) -> str:
    entries = [each for each in path.split(";") if ntpath.normcase(each).rstrip("\\") != ntpath.normcase(folder)]
    if not add:
        return ";".join(entries)
    if entries and not entries[-1]:  # A closing semicolon stays at the end.
        return ";".join([*entries[:-1], folder, ""])
    return ";".join([*entries, folder])


def main(action: str, folder: str) -> None:
    if ";" in folder:
        sys.exit("PATH cannot hold a folder with a semicolon in its name.")
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            old, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            old, kind = "", winreg.REG_EXPAND_SZ
        new = edited(old, folder, action == "add")
        if new == old:
            return
        if new:
            winreg.SetValueEx(key, "Path", 0, kind, new)
        else:
            winreg.DeleteValue(key, "Path")


if __name__ == "__main__":
    main(*sys.argv[1:])
