"""Runs inside the QGIS desktop: times tools as background tasks, and the longest that the window waits meanwhile."""

import time

from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QEventLoop, Qt, QTimer


def timed(name, inputs):
    ticks, outcome, loop = [time.perf_counter()], [], QEventLoop()
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer, timeout=lambda: ticks.append(time.perf_counter()))
    timer.start()
    context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
    task = QgsProcessingAlgRunnerTask(
        QgsApplication.processingRegistry().algorithmById(f"spatialgnn:{name}"), inputs, context, feedback
    )
    task.executed.connect(lambda succeeded, _: (outcome.append(succeeded), loop.quit()))
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    timer.stop()
    ticks.append(time.perf_counter())
    if not outcome[0]:
        raise RuntimeError(feedback.textLog())
    return ticks[-1] - ticks[0], max(later - earlier for earlier, later in zip(ticks, ticks[1:]))


def main(iface, runs):
    return {name: timed(name, inputs) for name, inputs in runs}
