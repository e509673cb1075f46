"""What the Loss view draws and says besides the runs themselves: axes, guides, names and notes."""
