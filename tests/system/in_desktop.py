"""Runs inside the real QGIS desktop, and uses the plugin as a person would. It leaves pictures in the given folder."""

import sys
import time
from pathlib import Path

import processing
import psutil
import qgis.utils
from processing.core.ProcessingResults import resultsList
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import QgsApplication, QgsProcessingOutputLayerDefinition, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QEventLoop, QPoint, Qt, QTimer
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QTextEdit

LONG_NAME = "Highest level of qualification: Level 4 qualifications and above, such as a college degree"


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
    assert dock.profile.rowCount() == 9 and dock.summary.text().startswith(f"{layer.selectedFeatureCount()} of 437")

    layer.selectByExpression("county = 'Cook'")
    dock.alike.click()
    chosen = dock.points.rows_of(layer.selectedFeatureIds())
    assert len(chosen) == 21 == dock.plot._selected.sum()
    assert len(set(dock.points.colours.tolist())) == 6
    picture(iface, layer, folder / "explorer.png")

    like_cook = processing.run(
        "spatialgnn:similar", {"INPUT": layer, "EXPRESSION": "county = 'Cook'", "OUTPUT": "memory:"}
    )
    ranked = {each["fips"] for each in like_cook["OUTPUT"].getFeatures("rank <= 20 OR county = 'Cook'")}
    assert ranked == {each["fips"] for each in layer.selectedFeatures()}


def drawn(iface):
    """The colours on the map."""
    iface.mapCanvas().refreshAllLayers()
    pause(300)
    iface.mapCanvas().waitWhileRendering()
    image = iface.mapCanvas().grab().toImage()
    return {image.pixel(x, y) for x in range(0, image.width(), 9) for y in range(0, image.height(), 9)}


def rename(iface, desktop, counties, folder):
    """Two tiers in a GeoPackage, whose variables have long names."""
    counties.setFieldAlias(counties.fields().indexOf("pct_college"), LONG_NAME)
    model, path = folder / "tiers.safetensors", str(folder / "tiers.gpkg")
    given = {"FIELD_PATTERN": "pct_*", "METHOD": "k-means", "CLASSES": 3, "TIERS": 2, "MODEL": str(model)}
    for _ in range(2):  # the second run replaces a layer that is on the map
        succeeded, log = run_dialog("classify", INPUT=counties, OUTPUT=load_into_project(path), **given)
        assert succeeded, log
    (layer,) = (each for each in QgsProject.instance().mapLayers().values() if each.source().startswith(path))
    dock, shown = desktop.explorer, desktop.explorer.points
    dock.layers.setLayer(layer)
    wait(lambda: dock.points is not None and dock.points is not shown)
    layer.selectByExpression("pct_college > 30")
    picture(iface, layer, folder / "long_names.png")
    row = next(row for row in range(9) if dock.profile.item(row, 0).text() == LONG_NAME)
    assert dock.profile.columnWidth(0) > 120 and dock.profile.rowHeight(row) > 2 * dock.fontMetrics().height()
    layer.removeSelection()

    dock.tabs.setCurrentIndex(1)
    table, before = dock.names.table, drawn(iface)
    assert [table.item(row, 0).text() for row in range(2)] == ["1", "1a"] and len(before) > 6
    table.item(0, 1).setText("Farm <belt>")
    table.item(1, 1).setText("Corn towns")
    dock.names.save.click()
    wait(lambda: b"Corn towns" in model.read_bytes())
    pause(500)
    iface.mainWindow().grab().save(str(folder / "names.png"))
    assert "1a: Corn towns" in [category.label() for category in layer.renderer().categories()]
    assert drawn(iface) == before
    for each in (layer, QgsVectorLayer(path)):
        rows = {(row["class_name"], row["class_2_name"]) for row in each.getFeatures("class_2 = '1a'")}
        assert rows == {("Farm <belt>", "Corn towns")}
    dock.tabs.setCurrentIndex(0)


def load_into_project(path):
    return QgsProcessingOutputLayerDefinition(path, QgsProject.instance())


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
    rename(iface, desktop, counties, folder)
    batch(iface, folder)
    succeeded, log = run_dialog("counts_to_classes", INPUT=counties, TABLES=[named("midwest_counts")], CLASSES=3)
    assert succeeded and not QgsProject.instance().mapLayersByName("output"), log
    reports = {result.name for result in resultsList.getResults()}
    assert {"Report: Classify areas", "Report: Classify areas from census tables"} <= reports, reports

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
