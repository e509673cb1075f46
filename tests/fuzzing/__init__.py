"""The inputs of `test_fuzz.py`, and what is done with each."""
