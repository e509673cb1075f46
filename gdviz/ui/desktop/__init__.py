"""What the desktop expects of a program: its icon, its keys, the clipboard, folders and files to open."""
