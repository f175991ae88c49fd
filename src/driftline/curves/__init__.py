"""How fast an online learner learns from batches of correlated examples."""

from driftline.curves.advice.schedules import RateSchedule, best_schedule
from driftline.curves.averaging.moments import Averages, averages
from driftline.curves.grouping import Similarity, estimate_similarity
from driftline.curves.planning import Plan, plan
from driftline.curves.results import Curve, Simulation
from driftline.curves.simulation import simulate
from driftline.curves.student import Student, correlated_batches
from driftline.curves.theoretical import PowerLaw, effective_batch, floor, long_time_law, theory

__all__ = [
    "Averages",
    "Curve",
    "Plan",
    "PowerLaw",
    "RateSchedule",
    "Similarity",
    "Simulation",
    "Student",
    "averages",
    "best_schedule",
    "correlated_batches",
    "effective_batch",
    "estimate_similarity",
    "floor",
    "long_time_law",
    "plan",
    "simulate",
    "theory",
]
