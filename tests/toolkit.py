"""Makes layers and runs tools in a real QGIS. It needs nothing that QGIS doesn't come with."""

from pathlib import Path

import headless
import numpy as np
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsProcessingFeedback,
    QgsRenderContext,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from spatial_gnn.processing_provider.values import is_null

PLUGIN = headless.start()
ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "resources" / "samples"
COUNTIES, STREETS = str(SAMPLES / "midwest_counties.gpkg"), str(SAMPLES / "coquimbo_streets.gpkg")
TEMP = "TEMPORARY_OUTPUT"
TYPES = {str: QMetaType.Type.QString, int: QMetaType.Type.LongLong, float: QMetaType.Type.Double}
# UTM's scale is true 180 km from its central meridian.
X, Y, METRIC = 680_000, 5_000_000, "EPSG:32631"


class Log(QgsProcessingFeedback):
    def __init__(self, on_line=None):
        super().__init__()
        self.lines, self.warnings, self.on_line = [], [], on_line

    def pushInfo(self, text):
        self.lines.append(text)
        if self.on_line:
            self.on_line(self, text)

    def pushWarning(self, text):
        self.warnings.append(text)
        self.lines.append(text)

    def reportError(self, text, fatal=False):
        self.lines.append(text)


def run(tool, log=None, **parameters):
    """A tool's results, with its log under "log" and its warnings under "warnings"."""
    import processing

    log = log or Log()
    values = {name: str(value) if isinstance(value, Path) else value for name, value in parameters.items()}
    results = processing.run(tool if ":" in tool else f"spatialgnn:{tool}", values, feedback=log)
    return {**results, "log": "\n".join(log.lines), "warnings": "\n".join(log.warnings)}


def layer(shapes, crs=METRIC, kind=None, name="test layer", **columns):
    """A memory layer from WKT. With no shapes, a table."""
    if kind is None:
        kind = next(s for s in shapes if s).split("(")[0].replace(" ", "") if shapes else "None"
    made = QgsVectorLayer(f"{kind}?crs={crs}", name, "memory")
    if not crs:
        made.setCrs(type(made.crs())())
    columns = {
        key: values.tolist() if isinstance(values, np.ndarray) else list(values) for key, values in columns.items()
    }
    kinds = [next((type(value) for value in values if value is not None), float) for values in columns.values()]
    made.dataProvider().addAttributes([QgsField(key, TYPES[each]) for key, each in zip(columns, kinds)])
    made.updateFields()
    features = []
    for row in range(len(shapes) if shapes is not None else len(next(iter(columns.values())))):
        feature = QgsFeature(made.fields())
        feature.setAttributes([values[row] for values in columns.values()])
        if shapes and shapes[row]:
            feature.setGeometry(QgsGeometry.fromWkt(shapes[row]))
        features.append(feature)
    assert made.dataProvider().addFeatures(features)[0]
    return made


def box(x0, y0, x1, y1):
    return f"Polygon({line((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0))[10:]})"


def line(*points):
    return "LineString(" + ", ".join(f"{X + x} {Y + y}" for x, y in points) + ")"


def point(x, y):
    return f"Point({X + x} {Y + y})"


def grid_parts(side=12, seed=0):
    """Squares of 100 m whose four quarters differ in a, b and c."""
    x, y = np.indices((side, side)).reshape(2, -1)
    quarter = 2 * (x >= side / 2) + (y >= side / 2)
    means = np.array([[20, 20, 40], [20, 40, 20], [40, 20, 20], [40, 40, 40]])
    values = (means[quarter] + np.random.default_rng(seed).normal(0, 2, (len(x), 3))).round(3)
    shapes = [box(100 * i, 100 * j, 100 * i + 100, 100 * j + 100) for i, j in zip(x, y)]
    columns = {"code": [f"A{row:03}" for row in range(len(x))], "quarter": quarter.tolist()}
    return shapes, columns | dict(zip("abc", values.T.tolist()))


def grid(side=12, seed=0, name="test layer", **changes):
    shapes, columns = grid_parts(side, seed)
    return layer(shapes, name=name, **(columns | changes))


def town_parts(side=9, seed=0):
    """A street grid with uneven blocks and some streets missing, as two-point lines."""
    random = np.random.default_rng(seed)
    xs, ys = np.cumsum(random.uniform(60, 140, (2, side)), axis=1).round(2)
    lines = [line((a, y), (b, y)) for y in ys for a, b in zip(xs, xs[1:])]
    lines += [line((x, a), (x, b)) for x in xs for a, b in zip(ys, ys[1:])]
    return [each for each in lines if random.random() > 0.15]


def town(side=9, seed=0, name="town"):
    lines = town_parts(side, seed)
    return layer(lines, name=name, number=range(len(lines)))


def opened(source):
    found = source if isinstance(source, QgsVectorLayer) else QgsVectorLayer(str(source), Path(str(source)).stem)
    assert found.isValid(), source
    return found


def column(source, name):
    return [None if is_null(feature[name]) else feature[name] for feature in opened(source).getFeatures()]


def by(source, key, name):
    return dict(zip(column(source, key), column(source, name)))


def names(source):
    return opened(source).fields().names()


def pairs(source):
    return set(zip(column(source, "source"), column(source, "target")))


def colours(source):
    source, context = opened(source), QgsRenderContext()
    renderer = source.renderer().clone()
    renderer.startRender(context, source.fields())
    found = []
    for feature in source.getFeatures():
        context.expressionContext().setFeature(feature)
        found.append(renderer.symbolForFeature(feature, context).color().name())
    renderer.stopRender(context)
    return found


def save(source, path, name=None, **settings):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(Path(path).suffix)
    options.fileEncoding, options.layerName = "UTF-8", name or Path(path).stem
    if Path(path).exists():
        options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    for key, value in settings.items():
        setattr(options, key, value)
    outcome = QgsVectorFileWriter.writeAsVectorFormatV3(source, str(path), QgsCoordinateTransformContext(), options)
    assert outcome[0] == QgsVectorFileWriter.WriterError.NoError, outcome
    return str(path)


def same_partition(first, second):
    return len(set(zip(first, second))) == len(set(first)) == len(set(second))


def classify(source, **parameters):
    return run("classify", **({"INPUT": source, "FIELDS": ["a", "b", "c"], "CLASSES": 4, "OUTPUT": TEMP} | parameters))


def links(source, **parameters):
    return pairs(run("buildgraph", INPUT=source, OUTPUT=TEMP, **parameters)["OUTPUT"])


def counts(lines, **parameters):
    """The junctions and segments that some lines make."""
    results = run("streetgraph", INPUT=layer(lines) if isinstance(lines, list) else lines, **parameters)
    return results["JUNCTION_COUNT"], results["SEGMENT_COUNT"]
