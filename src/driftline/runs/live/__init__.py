"""Rows and labels one at a time, from a program: `Stream`, and what it is made of."""
