"""Things to descend: formulas, the catalogue, Python functions and models fitted to data."""
