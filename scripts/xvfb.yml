# A virtual screen for the desktop's tests, on a Linux machine that has none.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - xorg-xvfb-server=21.1
