"""The QGIS side: the provider, its tools, layers to and from arrays, and the client of the worker."""
