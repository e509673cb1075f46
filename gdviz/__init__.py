"""Watch gradient descent as it happens, and learn why a run worked or failed."""
