"""The default model for a target that is a class. `pipeline.py` is its pass over rows."""
