"""`python -m gdviz`."""

import sys

if __name__ == "__main__":
    if sys.stdout is None or sys.stderr is None:  # As under pythonw.
        from gdviz.gui import main
    else:
        from gdviz.cli import main
    main()
