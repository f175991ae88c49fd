"""The experiments of the paper on on-line Monte Carlo learning."""
