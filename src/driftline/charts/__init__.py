"""Drawing arrays on axes, for the `plot` methods of results and for the figures of `plots`.

These modules know no model, and do not load Matplotlib until new axes are needed.
"""
