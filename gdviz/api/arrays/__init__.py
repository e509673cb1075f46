"""The numbers of the pictures, as arrays for other plotting libraries. Nothing here imports Qt."""
