"""Why a run ended as it did, from its own trace and the curvature around it."""

from gdviz.study.diagnosis.bending import rate_limit, sharpness
from gdviz.study.diagnosis.finding import Diagnosis, Evidence, Finding
from gdviz.study.diagnosis.verdict import diagnose

__all__ = ["Diagnosis", "Evidence", "Finding", "diagnose", "rate_limit", "sharpness"]
