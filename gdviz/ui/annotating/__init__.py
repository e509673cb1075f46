"""Adding, editing and removing annotations in the window."""
