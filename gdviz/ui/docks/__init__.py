"""Docks show the controller's state and emit edits. They hold no model state of their own."""
