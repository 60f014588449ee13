"""The Tissue design: a graph autoencoder that describes the urban fabric around any place."""
