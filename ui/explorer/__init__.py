"""The dock that links a plot of embeddings with the map."""
