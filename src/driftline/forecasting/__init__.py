"""The forecaster's members, and their blend at each horizon."""
