"""The data of a problem: dense, CSR and dask rows, and kernels."""
