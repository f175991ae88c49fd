"""What a fleet lends to its young series: seasons, responses to inputs, and a prior."""
