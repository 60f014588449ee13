"""Runs inside the real QGIS desktop, and uses the plugin as a person would. It leaves pictures in the given folder."""

import sys
import time
from pathlib import Path

import processing
import psutil
import qgis.utils
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QEventLoop, QPoint, Qt, QTimer
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QTextEdit


def wait(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        pause(20)


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def named(name):
    return QgsProject.instance().mapLayersByName(name)[-1]


def run_dialog(tool, **parameters):
    """Press Run in the toolbox's dialog. Returns whether it succeeded, and the log."""
    dialog, outcome = processing.createAlgorithmDialog(f"spatialgnn:{tool}", parameters), []
    dialog.algorithmFinished.connect(lambda succeeded, _: outcome.append(succeeded))
    dialog.show()
    dialog.runButton().click()
    wait(lambda: outcome)
    log = dialog.findChild(QTextEdit, "txtLog").toPlainText()
    dialog.close()
    return outcome[0], log


def drag(widget, points):
    kinds = [
        QMouseEvent.Type.MouseButtonPress,
        *[QMouseEvent.Type.MouseMove] * (len(points) - 2),
        QMouseEvent.Type.MouseButtonRelease,
    ]
    for kind, point in zip(kinds, points):
        left = Qt.MouseButton.LeftButton
        QApplication.sendEvent(widget, QMouseEvent(kind, QPoint(*point), left, left, Qt.KeyboardModifier.NoModifier))


def picture(iface, layer, path):
    for other in QgsProject.instance().layerTreeRoot().findLayers():
        other.setItemVisibilityChecked(other.layer() is layer)
        other.setExpanded(other.layer() is layer)
    for dock in iface.mainWindow().findChildren(QDockWidget):
        if dock.objectName() not in ("Layers", "SpatialGnnExplorer"):
            dock.hide()
    iface.setActiveLayer(layer)
    iface.messageBar().clearWidgets()
    QgsProject.instance().setCrs(layer.crs())
    iface.zoomToActiveLayer()
    pause(400)
    iface.mapCanvas().waitWhileRendering()
    iface.mainWindow().grab().save(str(path))


def explore(iface, desktop, layer, folder):
    iface.setActiveLayer(layer)
    desktop.show_explorer()
    dock = desktop.explorer
    wait(lambda: dock.points is not None)
    pause(100)
    width, height = dock.plot.width() // 2, dock.plot.height()
    drag(dock.plot, [(0, 0), (width, 0), (width, height), (0, height), (0, 0)])
    across = dock.points.components[:, 0]
    left = dock.points.ids[across < (across.min() + across.max()) / 2]
    assert len(set(layer.selectedFeatureIds()) ^ set(left.tolist())) <= 3 < len(left)
    assert dock.profile.topLevelItemCount() == 9 and dock.summary.text().startswith(
        f"{layer.selectedFeatureCount()} of 437"
    )

    layer.selectByExpression("county = 'Cook'")
    dock.alike.click()
    chosen = dock.points.rows_of(layer.selectedFeatureIds())
    assert len(chosen) == 21 == dock.plot._selected.sum()
    assert len(set(dock.points.colours[chosen].tolist())) <= 3 and len(set(dock.points.colours.tolist())) == 6
    picture(iface, layer, folder / "explorer.png")

    dock.tabs.setCurrentIndex(1)
    dock.names.list.item(0).setText("Farm <belt>")
    dock.names.save.click()
    wait(lambda: b"Farm <belt>" in (folder / "m.safetensors").read_bytes())
    assert layer.renderer().categories()[0].label() == "1: Farm <belt>"
    pause(500)
    dock.grab().save(str(folder / "names.png"))
    dock.tabs.setCurrentIndex(0)


def batch(iface, folder):
    dialog = BatchAlgorithmDialog(
        QgsApplication.processingRegistry().createAlgorithmById("spatialgnn:classify"), iface.mainWindow()
    )
    rows = [
        {
            "INPUT": named("midwest_counties").source(),
            "FIELD_PATTERN": "pct_*",
            "CLASSES": k,
            "OUTPUT": str(folder / f"batch{k}.gpkg"),
        }
        for k in (2, 3)
    ]
    dialog.show()
    dialog.execute(rows)
    wait(lambda: (folder / "batch3.gpkg").exists() and dialog.runButton().isEnabled())
    dialog.close()
    assert (folder / "batch2.gpkg").exists()


def main(iface, given):
    folder, desktop = Path(given), qgis.utils.plugins["spatial_gnn"].desktop
    iface.mainWindow().resize(1500, 920)
    iface.mainWindow().findChild(QDockWidget, "Layers").setMinimumWidth(380)
    desktop.menu.actions()[1].trigger()
    counties, logs = named("midwest_counties"), []
    variables = [name for name in counties.fields().names() if name.startswith("pct_")]
    for _ in range(2):  # PyTorch inside QGIS would hang or crash the second
        succeeded, log = run_dialog(
            "classify", INPUT=counties, FIELDS=variables, CLASSES=6, MODEL=str(folder / "m.safetensors")
        )
        assert succeeded, log
        logs.append(log)
    classified = named("Classified")
    picture(iface, classified, folder / "classes.png")
    succeeded, log = run_dialog("embedstreets", INPUT=named("coquimbo_streets"))
    assert succeeded, log
    picture(iface, named("Streets"), folder / "streets.png")
    explore(iface, desktop, classified, folder)
    batch(iface, folder)

    facts = {"logs": logs, "categories": len(classified.renderer().categories())}
    desktop.explorer.layers.setLayer(named("Junctions"))
    wait(lambda: desktop.explorer.points is not None)
    picture(iface, named("Junctions"), folder / "junctions.png")
    desktop.explorer.layers.setLayer(named("Streets"))
    pause(170)  # its reading has just begun
    QgsProject.instance().removeAllMapLayers()
    pause(500)
    assert desktop.explorer.points is None

    desktop.menu.actions()[2].menu().actions()[0].trigger()
    pause(300)
    desktop._windows[-1].grab().save(str(folder / "chain.png"))
    facts["steps"] = len(desktop._windows[-1].model().childAlgorithms())
    desktop._windows[-1].hide()
    page = desktop._options.createWidget(None)
    page.resize(640, 260)
    page.grab().save(str(folder / "options.png"))
    for tool in QgsApplication.processingRegistry().providerById("spatialgnn").algorithms():
        dialog = processing.createAlgorithmDialog(tool.id(), {})
        dialog.resize(900, 640)
        dialog.show()
        pause(50)
        dialog.grab().save(str(folder / f"dialog_{tool.name()}.png"))
        dialog.close()

    QgsApplication.setUITheme("Night Mapping")
    QgsProject.instance().addMapLayer(QgsVectorLayer(str(folder / "batch3.gpkg"), "batch3"))
    desktop.explorer.layers.setLayer(named("batch3"))
    wait(lambda: desktop.explorer.points is not None)
    picture(iface, named("batch3"), folder / "dark.png")

    assert psutil.Process().children()
    qgis.utils.unloadPlugin("spatial_gnn")
    facts["left"] = {
        "workers": len(psutil.Process().children()),
        "docks": len(iface.mainWindow().findChildren(QDockWidget, "SpatialGnnExplorer")),
        "menus": sum(action.text() == "Spatial GNN" for action in iface.pluginMenu().actions()),
        "providers": int(QgsApplication.processingRegistry().providerById("spatialgnn") is not None),
    }
    return facts | {"torch": "torch" in sys.modules}
