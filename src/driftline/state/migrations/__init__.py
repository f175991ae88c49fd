"""Frozen readers of earlier formats."""
