"""Teaching from the window: presenter mode's side panel, the open question, and going from lesson to lesson."""
