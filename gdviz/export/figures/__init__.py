"""What a figure can be asked to be: its options, its page and its heading."""
