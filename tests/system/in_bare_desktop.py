"""Runs inside a QGIS desktop that has no engine: gives the buttons that the message bar offers when a tool is run."""

import contextlib

import processing
from qgis.core import QgsProcessingException
from qgis.PyQt.QtWidgets import QPushButton


def main(iface, layer):
    with contextlib.suppress(QgsProcessingException):
        processing.run("spatialgnn:buildgraph", {"INPUT": layer})
    return [button.text() for button in iface.messageBar().currentItem().findChildren(QPushButton)]
