# The oldest QGIS that the plugin supports, with none of the engine's packages. The slow tests build it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.40
  - sqlite>=3.46
  - libopenblas
  - pytest
  - pip
