"""A scatter plot with a lasso. Points are written straight into an image, which keeps 100,000 of them fluid."""

from __future__ import annotations

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from .points import HIDDEN

MARGIN = 10
FADED = 0x38FFFFFF
"""Masks a colour down to a faint one, for the points outside a selection."""


class Plot(QWidget):
    lassoed = pyqtSignal(object, bool)
    """The rows inside a lasso, or the one under a click; and whether to add them to the selection."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 160)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._lasso: list[QPointF] = []
        self.show_message("")

    def sizeHint(self) -> QSize:
        return QSize(320, 300)

    def show_message(self, message: str) -> None:
        self.show_points(np.empty((0, 2)), np.empty(0, np.uint32))
        self._message = message

    def show_points(self, xy: np.ndarray, colours: np.ndarray) -> None:
        self._rows = np.flatnonzero(np.isfinite(xy).all(axis=1) & (colours != HIDDEN))
        # In a fixed shuffle, so that no class is drawn over all the others.
        self._rows = np.random.default_rng(0).permutation(self._rows)
        shown = xy[self._rows]
        low, span = (shown.min(axis=0), np.ptp(shown, axis=0)) if len(shown) else (0, 1)
        self._shares = np.where(span > 0, (shown - low) / np.where(span > 0, span, 1), 0.5)
        self._colours, self._count, self._message = colours[self._rows], len(xy), ""
        self.show_selection(np.empty(0, np.int64))

    def show_selection(self, rows: np.ndarray) -> None:
        chosen = np.zeros(self._count, bool)
        chosen[rows] = True
        self._selected = chosen[self._rows]
        self._image: QImage | None = None
        self.update()

    def _pixels(self) -> np.ndarray:
        size = np.array([self.width(), self.height()]) - 2 * MARGIN
        return MARGIN + np.abs([0, 1] - self._shares) * size

    def _draw(self) -> QImage:
        ratio = self.devicePixelRatioF()
        canvas = np.zeros((int(self.height() * ratio) + 1, int(self.width() * ratio) + 1), np.uint32)
        x, y = (self._pixels() * ratio).astype(np.int64).T
        places, size = y * canvas.shape[1] + x, ratio * (5 if len(x) < 2000 else 3 if len(x) < 20_000 else 2)

        def stamp(which: np.ndarray, colours: np.ndarray, size: float) -> None:
            offsets = np.arange(round(size)) - (round(size) - 1) / 2
            for down, across in np.argwhere(np.hypot(offsets[:, None], offsets) <= size / 2 + 0.1) - round(size) // 2:
                canvas.ravel()[which + down * canvas.shape[1] + across] = colours

        chosen = self._selected
        stamp(places, self._colours & FADED if chosen.any() else self._colours, size)
        if 0 < chosen.sum() < 300:
            stamp(places[chosen], np.array(self.palette().text().color().rgb(), np.uint32), size + 4 * ratio)
            size += 2 * ratio
        stamp(places[chosen], self._colours[chosen], size)
        image = QImage(canvas.tobytes(), canvas.shape[1], canvas.shape[0], QImage.Format.Format_ARGB32).copy()
        image.setDevicePixelRatio(ratio)
        return image

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._image = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._image is None:
            self._image = self._draw()
        painter, palette = QPainter(self), self.palette()
        painter.fillRect(self.rect(), palette.base())
        painter.drawImage(0, 0, self._image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(palette.text(), 1, Qt.PenStyle.DashLine))
        tint = QColor(palette.highlight().color())
        tint.setAlpha(40)
        painter.setBrush(tint)
        painter.drawPolygon(QPolygonF(self._lasso))
        painter.drawText(QRectF(self.rect()), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self._message)
        painter.end()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._lasso = [QPointF(event.pos())]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._lasso:
            self._lasso.append(QPointF(event.pos()))
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        lasso, self._lasso = QPolygonF(self._lasso), []
        self.update()
        if lasso.isEmpty() or not len(self._rows):
            return
        pixels, box = self._pixels(), lasso.boundingRect()
        if max(box.width(), box.height()) < 4:
            distances = np.hypot(*(pixels - [box.x(), box.y()]).T)
            inside = (np.arange(len(pixels)) == distances.argmin()) & (distances < 8)
        else:
            inside = self._within(lasso, pixels)
        self.lassoed.emit(self._rows[inside], bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def _within(self, lasso: QPolygonF, pixels: np.ndarray) -> np.ndarray:
        """Qt fills the lasso into a mask, so the cost doesn't grow with its number of corners."""
        mask = QImage(self.size(), QImage.Format.Format_RGB32)
        mask.fill(0)
        painter = QPainter(mask)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor("white"))
        painter.drawPolygon(lasso, Qt.FillRule.WindingFill)
        painter.end()
        filled = np.frombuffer(mask.constBits().asstring(mask.sizeInBytes()), np.uint32).reshape(mask.height(), -1)
        x, y = pixels.astype(np.int64).T
        return filled[y, x] & 0xFF > 0
