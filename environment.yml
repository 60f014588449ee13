# QGIS, the engine and the development tools. scripts/run.py builds this and rebuilds it on a change.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - qgis=3.44.7
  - sqlite>=3.46  # older builds can stop GDAL from loading
  - libopenblas  # QGIS links it by name, and PyTorch makes the solver choose MKL instead
  # The engine; resources/requirements.txt lists the same packages for pip.
  - pytorch-cpu=2.10
  - pytorch_geometric=2.7
  - numpy=2.5
  - scipy=1.18
  - scikit-learn=1.9
  - networkx=3.7
  - shapely=2.2
  - pyproj=3.7
  - safetensors=0.8
  - matplotlib-base=3.11
  - jinja2=3.1
  - numba=0.68
  - psutil=7.2
  - distributed=2026.8  # optional: design searches on a cluster
  # Checks, oracles and the tests' database server.
  - pytest=9.1
  - pytest-xdist=3.8
  - hypothesis=6.170
  - ruff=0.16
  - mypy=1.20
  - bandit=1.9
  - libpysal=4.14
  - esda=2.9
  - spreg=1.8
  - geopandas=1.2
  - osmnx=2.1
  - python-igraph=1.0
  - pyogrio=0.12
  - postgis=3.6
  - pip
  - pip:
      - import-linter==2.18
      - detect-secrets==1.5.0
      - flake8-qgis==2.1.0
      - pygeoda==0.1.3
      - momepy==1.0.0
      # The rivals in the benchmarks of prediction.
      - gpboost==1.8.0
      - mgwr==2.2.1
      - pykrige==1.7.3
