"""Goals: what a student may change, whether a goal is met, and marking."""
