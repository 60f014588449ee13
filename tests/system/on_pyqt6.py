"""Runs on a Python with PyQt6, as QGIS 4 has: test_debian.py starts it.

There is no QGIS for Qt 6 to test with. So Qt is real here, the few QGIS widgets that ours are built from are plain Qt
ones, and the rest of QGIS is absent.
"""

import ast
import importlib
import sys
import types
from functools import reduce
from pathlib import Path

import numpy as np
import PyQt6
from PyQt6.QtCore import QPoint, Qt, pyqtSignal
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox, QDockWidget, QLineEdit, QPushButton, QWidget

PLUGIN = Path(sys.argv[1])


class Absent(types.ModuleType):
    """A module, or a name in one, that can be imported and named but does nothing."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(name) if self.__name__ != "qgis.core" or name == "Qgis" else type(name, (), {})

    def __int__(self):
        return 0


class FileWidget(QLineEdit):
    def setFilePath(self, path):
        self.setText(path)

    def filePath(self):
        return self.text()

    def setFilter(self, pattern):
        pass


class LayerComboBox(QComboBox):
    layerChanged = pyqtSignal(object)

    def setFilters(self, filters):
        pass

    def currentLayer(self):
        return None


def stand_in_for_qgis():
    gui = Absent("qgis.gui")
    gui.QgsDockWidget, gui.QgsOptionsPageWidget, gui.QgsOptionsWidgetFactory = QDockWidget, QWidget, object
    gui.QgsFileWidget, gui.QgsMapLayerComboBox = FileWidget, LayerComboBox
    sys.modules |= {"qgis": Absent("qgis"), "qgis.core": Absent("qgis.core"), "qgis.gui": gui, "qgis.PyQt": PyQt6}
    for name in ("QtCore", "QtGui", "QtWidgets", "QtNetwork", "sip"):
        sys.modules[f"qgis.PyQt.{name}"] = importlib.import_module(f"PyQt6.{name}")
    sys.path.insert(0, str(PLUGIN.parent))


def check_every_name_from_qt():
    """Covers the code that can't run here: each import from Qt, and each enum or method reached through one."""
    checked = 0
    for file in PLUGIN.rglob("*.py"):
        nodes, imported = list(ast.walk(ast.parse(file.read_text(encoding="utf-8")))), {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.PyQt"):
                module = sys.modules[node.module]
                imported |= {each.asname or each.name: getattr(module, each.name) for each in node.names}
        for node in nodes:
            if isinstance(node, ast.Attribute):
                first, *rest = ast.unparse(node).split(".")
                if first in imported and all(map(str.isidentifier, rest)):
                    reduce(getattr, rest, imported[first])
                    checked += 1
    assert checked > 50


def use_the_explorer():
    from spatial_gnn.ui.explorer.dock import Explorer
    from spatial_gnn.ui.explorer.points import Points

    names = ["income", "age", "emb_01", "emb_02"]
    values = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    points = Points(np.arange(200), names, names, values, np.full(200, 0xFFFF0000, np.uint32), [])
    explorer, lassoed = Explorer(lambda *_: None), []
    explorer.resize(400, 700)
    explorer.show()
    explorer._selected = lambda: np.arange(20)
    explorer._show(points, "")
    assert explorer.profile.rowCount() == 2 and explorer.summary.text() == "20 of 200 selected"
    picture = explorer.plot.grab().toImage()
    assert 0xFFFF0000 in np.frombuffer(picture.constBits().asstring(picture.sizeInBytes()), np.uint32)

    plot, button = explorer.plot, Qt.MouseButton.LeftButton
    plot.lassoed.connect(lambda rows, add: lassoed.append((len(rows), add)))
    QTest.mousePress(plot, button, pos=QPoint(1, 1))
    for corner in (plot.rect().topRight(), plot.rect().bottomRight(), plot.rect().bottomLeft()):
        QTest.mouseMove(plot, corner)
    plot.grab()
    QTest.mouseRelease(plot, button, Qt.KeyboardModifier.ShiftModifier, QPoint(1, 1))
    assert lassoed == [(200, True)]

    entry = types.SimpleNamespace(code="1", name="Suburbs", colour="#ff0000")
    explorer.names.table.fill([explorer.names._row(entry)])
    explorer.tabs.setCurrentWidget(explorer.names)
    assert explorer.names.table.item(0, 1).text() == "Suburbs" and not explorer.grab().isNull()


def use_the_options_page():
    from spatial_gnn.processing_provider import settings
    from spatial_gnn.ui.options_page import OptionsPage

    done = []
    settings.named_python, settings.set_named_python = lambda: "my python", done.append
    page = OptionsPage(None, "no engine", lambda: done.append("setup"))
    page.findChild(QPushButton).click()
    assert done == ["my python", "setup"]


application = QApplication([])
stand_in_for_qgis()
for check in (check_every_name_from_qt, use_the_explorer, use_the_options_page):
    check()
