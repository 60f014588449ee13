"""A table for a narrow panel, whose long text wraps and is never cut."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem


class WrappingTable(QTableWidget):
    """The column numbered `wide` takes the room that the others leave."""

    def __init__(self, headings: Sequence[str], wide: int) -> None:
        super().__init__(0, len(headings), showGrid=False, alternatingRowColors=True)
        self.setHorizontalHeaderLabels(headings)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
        header.sectionResized.connect(self.resizeRowsToContents)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 50)

    def fill(self, rows: Sequence[Sequence[QTableWidgetItem]]) -> None:
        self.setRowCount(0)
        self.setRowCount(len(rows))
        for row, items in enumerate(rows):
            for column, item in enumerate(items):
                self.setItem(row, column, item)
        self.resizeRowsToContents()
