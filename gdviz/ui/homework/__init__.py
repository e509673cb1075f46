"""Goals in the window: the strip that judges, setting one, the student's copy, and marking."""
