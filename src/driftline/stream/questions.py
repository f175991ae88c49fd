"""The classes of a pickled `RiverRegressor`, under the path that release 0.1 wrote."""

from driftline.streams.questions import OpenQuestions, Question

__all__ = ["OpenQuestions", "Question"]
