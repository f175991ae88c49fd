"""How a target relates to an expert's output."""
