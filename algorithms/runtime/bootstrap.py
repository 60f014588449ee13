"""The script that the engine's interpreter runs: loads the plugin's root as `spatial_gnn` and starts the worker."""

import importlib
import importlib.util
import sys
from pathlib import Path

# The second name is this script's in the processes that a design search spawns.
if __name__ in ("__main__", "__mp_main__"):
    folder = Path(__file__).resolve().parent
    # Python put this folder first on the path, where our modules would shadow others of the same name.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    spec = importlib.util.spec_from_file_location("spatial_gnn", folder.parents[1] / "__init__.py")
    if spec is None or spec.loader is None:
        raise SystemExit(f"The plugin's files are missing from {folder.parents[1]}.")
    sys.modules["spatial_gnn"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["spatial_gnn"])
if __name__ == "__main__":
    importlib.import_module("spatial_gnn.algorithms.runtime.worker").serve()
