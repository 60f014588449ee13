"""The one reader: from layers and parameters to what jobs take."""
