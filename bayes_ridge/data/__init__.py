"""Arrays, data frames, batches and Dask, taken at their type and turned into coded rows."""
