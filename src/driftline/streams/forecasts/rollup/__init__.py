"""Forecasts of the totals of a fleet, which add up with those of its series."""
