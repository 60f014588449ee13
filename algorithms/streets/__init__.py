"""Street networks and their form."""
