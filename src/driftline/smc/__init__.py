"""The first paper's filter: sequential Monte Carlo over a network's weights."""
