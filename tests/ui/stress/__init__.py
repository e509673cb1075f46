"""A seeded random user. `scripts/stress` runs it at length."""
