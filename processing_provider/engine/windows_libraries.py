"""Lets an engine on Windows load the libraries that its base Python keeps in QGIS's folders.

The installer copies this file into the engine as `sitecustomize.py`, so that it runs as each of its processes starts.
OSGeo4W has OpenSSL, SQLite and the C++ runtime in `bin`, and adds that folder only for its own Python.
"""

import contextlib
import ctypes
import os
import sys

if sys.platform == "win32":
    # These are loaded first, and by the search that starts in Windows' own folder and ends with PATH, because QGIS's
    # copy of the runtime can be too old for PyTorch.
    for name in ("vcruntime140_1.dll", "msvcp140.dll"):
        with contextlib.suppress(OSError):
            ctypes.WinDLL(name, winmode=0)
    for folder in (("..", "..", "bin"), ("Library", "bin")):  # OSGeo4W's, and conda's
        if os.path.isfile(os.path.join(sys.base_prefix, *folder, "vcruntime140.dll")):
            os.add_dll_directory(os.path.abspath(os.path.join(sys.base_prefix, *folder)))
