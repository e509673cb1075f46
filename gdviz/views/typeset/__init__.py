"""Typeset mathematics, and words that have some in them.

`mathml` reads LaTeX, `outlines` has ziamath lay it out, and `background` does both on a worker. `block` wraps and
paints the result, `labels` are its widgets, and `web` writes it as HTML. `equations` says what a race's formulas are.
"""
