"""The window: its controller, workers, docks and dialogs."""
