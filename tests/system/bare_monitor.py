"""Stands where a tool's Monitor would, for the code that runs without QGIS."""

from spatial_gnn.algorithms.runtime.feedback import InputError


class Monitor:
    """Keeps the log. `on_line(monitor, text)` may set `cancelled`."""

    def __init__(self, on_line=lambda monitor, text: None):
        self.text, self.cancelled, self._on_line = "", False, on_line

    def info(self, text):
        self.text += text + "\n"
        self._on_line(self, text)

    warn = info

    def progress(self, done):
        pass

    def check(self):
        if self.cancelled:
            raise InputError("Cancelled.")
