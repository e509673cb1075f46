"""The one loop that moves a point, with its stop rules, verdicts, traces and batches."""
