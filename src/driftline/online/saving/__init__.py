"""The saved form of the default model. `components.py` lists its parts."""
