"""The member for outside inputs whose effects bend, interact or shift: a Gaussian process."""
