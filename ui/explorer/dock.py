"""The explorer: a plot of a result layer that shares the map's colours and its selection."""

from __future__ import annotations

import contextlib
import html

import numpy as np
from qgis.core import Qgis, QgsApplication, QgsMapLayer, QgsVectorLayer
from qgis.gui import QgsDockWidget, QgsMapLayerComboBox
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSpinBox,
    QTableWidgetItem,
    QTabWidget,
    QWidget,
)

from ...algorithms.learning.wording import tidy_header
from ...algorithms.tables.palettes import DIVERGING
from ...processing_provider.text import tr
from .names import ClassNames, RenameInModel
from .plot import Plot
from .points import Points, ReadPoints
from .table import WrappingTable

PROFILE_ROWS = 40
SETTLE_MILLISECONDS = 150


def _profile_row(title: str, chosen: float, overall: float, gap: float) -> list[QTableWidgetItem]:
    # Spaces in place of underscores let a field's name wrap.
    texts = [tidy_header(title).replace("_", " "), f"{chosen:.3g}", f"{overall:.3g}", f"{gap:+.1f}"]
    if max(abs(chosen), abs(overall)) >= 100:
        texts[1:3] = f"{chosen:,.0f}", f"{overall:,.0f}"
    items = [QTableWidgetItem(text) for text in texts]
    for item in items:
        item.setFlags(Qt.ItemFlag.ItemIsEnabled)
    for item in items[1:]:
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    items[0].setToolTip(f"<p>{html.escape(title)}</p>")
    tint = QColor(DIVERGING[-1 if gap > 0 else 0])
    tint.setAlphaF(min(abs(float(gap)) / 3, 0.6))  # see-through, so that it suits light and dark themes
    items[3].setBackground(tint)
    return items


class Explorer(QgsDockWidget):
    def __init__(self, rename_in_model: RenameInModel, parent: QWidget | None = None) -> None:
        super().__init__(tr("Spatial GNN explorer"), parent)
        self.setObjectName("SpatialGnnExplorer")
        self.points: Points | None = None
        self._layer: QgsVectorLayer | None = None
        self._task: ReadPoints | None = None
        # Edits and restyles come in bursts, and each would otherwise read the layer again.
        self._stale = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS, timeout=self._read)

        self.layers, self.plot, self.names = QgsMapLayerComboBox(), Plot(), ClassNames(rename_in_model)
        self.layers.setFilters(Qgis.LayerFilter.HasGeometry)
        self.plot.setToolTip(tr("Drag round points to select them on the map. Hold Shift to add to the selection."))
        self.axes, self.summary = (QComboBox(), QComboBox()), QLabel()
        self.profile = WrappingTable([tr("Variable"), tr("Chosen"), tr("All"), tr("SD")], wide=0)
        self.profile.horizontalHeaderItem(3).setToolTip(tr("The gap between the two means, in standard deviations."))
        self.alike, self.how_many = QPushButton(tr("Select most alike")), QSpinBox(minimum=1, maximum=10_000, value=20)
        self.alike.setToolTip(tr("Adds the features that are most like the selection's average."))
        self.basis = QComboBox()
        self.basis.setToolTip(tr("An embedding takes in a feature's surroundings, so it favours near neighbours."))
        for box in (*self.axes, self.basis):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(6)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.profile, tr("Selection"))
        self.tabs.addTab(self.names, tr("Class names"))
        self._lay_out()

        self.layers.layerChanged.connect(self._follow)
        self.plot.lassoed.connect(self._select)
        self.alike.clicked.connect(self._select_alike)
        for axis in self.axes:
            axis.activated.connect(self._draw)
        self.visibilityChanged.connect(lambda visible: visible and self.points is None and self._stale.start())
        self._follow(self.layers.currentLayer())

    def _lay_out(self) -> None:
        self.setWidget(QWidget())
        grid = QGridLayout(self.widget())
        grid.addWidget(self.layers, 0, 0, 1, 4)
        for column, widget in enumerate((QLabel(tr("Across")), self.axes[0], QLabel(tr("Up")), self.axes[1])):
            grid.addWidget(widget, 1, column)
            grid.setColumnStretch(column, column % 2)
        grid.addWidget(self.plot, 2, 0, 1, 4)
        grid.addWidget(self.summary, 3, 0, 1, 4)
        choice = QHBoxLayout()
        for widget, stretch in ((self.alike, 0), (self.how_many, 0), (self.basis, 1)):
            choice.addWidget(widget, stretch)
        grid.addLayout(choice, 4, 0, 1, 4)
        grid.addWidget(self.tabs, 5, 0, 1, 4)
        grid.setRowStretch(2, 3)
        grid.setRowStretch(5, 3)

    def _signals(self, layer: QgsVectorLayer) -> list[tuple]:
        changes = (
            layer.rendererChanged,
            layer.styleChanged,
            layer.dataChanged,
            layer.updatedFields,
            layer.subsetStringChanged,
        )
        others = [(layer.selectionChanged, self._show_selection), (layer.willBeDeleted, self.release)]
        return [(signal, self._stale.start) for signal in changes] + others

    def release(self) -> None:
        """Let go of the layer, and of any reading of it."""
        self._cancel()
        if self._layer is not None and not sip.isdeleted(self._layer):
            for signal, slot in self._signals(self._layer):
                with contextlib.suppress(TypeError):
                    signal.disconnect(slot)
        self._layer = None
        self._show(None, tr("Choose a layer made by Spatial GNN."))

    def _follow(self, layer: QgsMapLayer | None) -> None:
        self.release()
        if isinstance(layer, QgsVectorLayer):
            self._layer = layer
            for signal, slot in self._signals(layer):
                signal.connect(slot)
            self._stale.start()

    def _cancel(self) -> None:
        self._stale.stop()
        task, self._task = self._task, None
        if task is not None and not sip.isdeleted(task):
            task.cancel()

    def _read(self) -> None:
        self._cancel()
        if self._layer is None:
            return
        if self.points is None or not self.isVisible():
            self._show(None, tr("Reading the layer…"))
        if not self.isVisible():
            return
        task = self._task = ReadPoints(self._layer)

        def finished() -> None:
            if not sip.isdeleted(self) and task is self._task:
                self._show(task.points, tr("This layer has no numbers to plot."))

        task.taskCompleted.connect(finished)
        task.taskTerminated.connect(finished)
        QgsApplication.taskManager().addTask(task)

    def _show(self, points: Points | None, otherwise: str) -> None:
        same = points is not None and self.points is not None and points.names == self.points.names
        self.points = points
        self.names.show_layer(self._layer if points else None)
        for number, axis in enumerate(() if same else self.axes):
            axis.clear()
            if points:
                axis.addItems([tr("PC 1"), tr("PC 2")])
                axis.setToolTip(tr("PC 1 and PC 2 are the first principal components of the embedding."))
                for column in (column for columns in points.embeddings.values() for column in columns):
                    axis.addItem(points.names[column], column)
                flat = len(next(iter(points.embeddings.values()), [])) == 2
                axis.setCurrentIndex(number + 2 * flat)
        if not same:
            self._offer_bases(points)
        if points is None:
            self.plot.show_message(otherwise)
        self._draw()

    def _offer_bases(self, points: Points | None) -> None:
        """Streets are compared by their embedding, and anything else by its own values, unless the user says."""
        self.basis.clear()
        if points and points.variables:
            self.basis.addItem(tr("by own values"), False)
        if points and points.embeddings:
            self.basis.addItem(tr("by embedding"), True)
            self.basis.setCurrentIndex(self.basis.count() - 1 if points.street_form else 0)

    def _draw(self) -> None:
        if points := self.points:
            xy = [
                points.components[:, a.currentIndex()] if a.currentIndex() < 2 else points.values[:, a.currentData()]
                for a in self.axes
            ]
            self.plot.show_points(np.column_stack(xy), points.colours)
        self._show_selection()

    def _selected(self) -> np.ndarray:
        if self.points is None or self._layer is None:
            return np.empty(0, np.int64)
        return self.points.rows_of(self._layer.selectedFeatureIds())

    def _show_selection(self) -> None:
        rows = self._selected()
        self.plot.show_selection(rows)
        self.alike.setEnabled(len(rows) > 0 and self.basis.count() > 0)
        self.summary.setText(tr("{:,} of {:,} selected").format(len(rows), len(self.points.ids)) if self.points else "")
        gaps = self.points.profile(rows)[:PROFILE_ROWS] if self.points and len(rows) else []
        self.profile.fill([_profile_row(*gap) for gap in gaps])

    def _select(self, rows: np.ndarray, add: bool) -> None:
        if self.points and self._layer is not None:
            behaviour = Qgis.SelectBehavior.AddToSelection if add else Qgis.SelectBehavior.SetSelection
            self._layer.selectByIds(self.points.ids[rows].tolist(), behaviour)

    def _select_alike(self) -> None:
        if self.points:
            rows = self.points.most_like(self._selected(), self.how_many.value(), self.basis.currentData())
            self._select(rows, add=True)
