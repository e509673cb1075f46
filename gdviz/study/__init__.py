"""Experiments, their files, and the studies made of them: races, diagnosis, sweeps, basins and tuning."""
