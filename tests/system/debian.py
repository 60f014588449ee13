"""A Debian 13 in a folder, with Debian's own QGIS, PyQt6 and Wine 10. Earlier Wines can't load safetensors."""

import os
import shlex
import shutil
import sys

import pytest
from environment import HOME, ROOT
from releases import kept, succeed

PACKAGES = "wine wine64 qgis python3-qgis python3-venv python3-pyqt6"
PYTHON = "3.13"
VARIABLES = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8", "QT_QPA_PLATFORM": "offscreen"}


def _within(root, *folders):
    """The mounts and the processes belong to namespaces of their own, so they all end with the command."""
    steps = [["mount", "-t", "proc", "proc", f"{root}/proc"]]
    steps += [["mount", "--rbind", folder, f"{root}{folder}"] for folder in ("/dev", "/sys")]
    for folder in folders:
        steps += [["mkdir", "-p", f"{root}{folder}"], ["mount", "--bind", str(folder), f"{root}{folder}"]]
    script = " && ".join([*map(shlex.join, steps), 'chroot "$0" "$@"; exit'])  # the shell stays, to reap orphans
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", script, str(root)]


def _install(root):
    if not shutil.which("debootstrap"):
        succeed(["sh", "-c", "apt-get update && apt-get install --yes debootstrap"])
    succeed(["unshare", "--mount", "debootstrap", "--variant=minbase", "trixie", root])
    script = f"apt-get update && apt-get install --yes --no-install-recommends {PACKAGES} && apt-get clean"
    succeed([*_within(root), "sh", "-c", script], env=os.environ | VARIABLES | {"DEBIAN_FRONTEND": "noninteractive"})


def inside(*folders):
    """What to put before a command to run it in Debian, with no network.

    The checkout, SPATIAL_GNN_HOME and `folders` keep their paths there, and the command starts in the checkout.
    """
    if sys.platform != "linux" or os.geteuid() or not (shutil.which("debootstrap") or shutil.which("apt-get")):
        pytest.skip("a Debian can be built only by root, with debootstrap")
    root = kept("debian", PACKAGES, _install)
    return ["unshare", "--net", *_within(root, HOME, ROOT, *folders), "env", f"--chdir={ROOT}"]
