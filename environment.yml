# QGIS, the engine and the development tools. scripts/run.py builds this and rebuilds it on a change.
# Each is the latest release that installs beside conda-forge's QGIS, which holds back Python, PyTorch, pyproj and
# pyogrio. The slow tests run the engine's newest releases, on Python 3.15.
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
  - numpy=2.5
  - scipy=1.18
  - networkx=3.7
  - shapely=2.2
  - pyproj=3.7
  - safetensors=0.8
  - matplotlib-base=3.11
  - jinja2=3.1
  - numba=0.68
  - psutil=7.2
  # Oracles and the tests' database server.
  - python-igraph=1.0
  - pyogrio=0.12
  - postgis=3.6
  - pip
  - pip:
      # The rest of the engine.
      - torch_geometric==2.8.1
      - scikit-learn==1.10.0
      - distributed==2027.1.0  # optional: design searches and tiles on a cluster
      # Checks.
      - pytest==9.2.0
      - pytest-xdist==3.9.0
      - hypothesis==6.179.0
      - ruff==0.17.9
      - mypy==2.5.0
      - bandit==1.9.4
      - import-linter==2.18
      - detect-secrets==1.5.0
      - flake8-qgis==2.1.0
      # Oracles.
      - libpysal==4.15.1
      - esda==2.10.0
      - spreg==1.9.2
      - geopandas==1.2.1
      - osmnx==2.2.1
      - pygeoda==0.1.3
      - momepy==1.0.0
      # The rivals in the benchmarks of prediction.
      - gpboost==1.8.0
      - mgwr==2.2.1
      - pykrige==1.7.3
