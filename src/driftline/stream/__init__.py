"""Only the name that pickles of release 0.1's river adapter hold. The code is in `streams`."""
