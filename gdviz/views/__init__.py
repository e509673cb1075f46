"""The pictures. Each takes a `Scene` and nothing else, and reports what the user does as `Intents`."""
