"""Dead time: which past values of the features matter. It stands in front of the engine."""
