"""One map over threads or a Dask cluster."""
