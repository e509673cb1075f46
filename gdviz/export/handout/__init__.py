"""A lesson as one web page, which works offline and on a phone."""
