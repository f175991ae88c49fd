"""The default model for a target that is a count. `pipeline.py` is its pass over rows."""
