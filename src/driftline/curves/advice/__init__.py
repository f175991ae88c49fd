"""Advice on the learning rate, and checks of it."""
