"""The saved forms of the engines for classes and for counts."""
