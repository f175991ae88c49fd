"""The series of a fleet as lenders and as borrowers."""
