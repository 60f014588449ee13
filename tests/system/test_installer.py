"""The installer's choices on each system, with no QGIS. Its only servers are the tests' own."""

import http.server
import os
import platform
import ssl
import sys
import threading
import zipfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import releases
from bare_monitor import Monitor
from releases import succeed

from spatial_gnn.algorithms.runtime.feedback import InputError
from spatial_gnn.processing_provider.engine import installer, interpreter, network, systems
from spatial_gnn.processing_provider.engine.installer import Installer, StepFailed
from spatial_gnn.processing_provider.engine.interpreter import Interpreter
from spatial_gnn.processing_provider.engine.network import Network

THIS_PYTHON = Interpreter(sys.executable, "named")


@pytest.fixture
def steps(monkeypatch):
    """Records the installer's commands in place of running them. Those with a word among `failing` fail."""
    seen = SimpleNamespace(commands=[], failing=set())

    def run(self, program, *arguments):
        seen.commands.append([Path(program.path).name, *arguments])
        if seen.failing & set(arguments):
            raise StepFailed(["no such luck"])
        return [program.path]

    monkeypatch.setattr(Installer, "_run", run)
    monkeypatch.setattr(Installer, "_uv", lambda *_: Interpreter("uv", "built"))
    monkeypatch.setattr(installer.shutil, "disk_usage", lambda _: SimpleNamespace(free=1e12))
    return seen


def build(folder):
    monitor = Monitor()
    with Installer(folder, "CPU", None, Network(), monitor).building():
        return monitor.text


def pretend(monkeypatch, system, python=(3, 12), machine="x86_64", rosetta=False, darwin="24.1.0"):
    for module in (systems, installer):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=system, version_info=python))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "release", lambda: darwin)
    monkeypatch.setattr(systems, "_under_rosetta", lambda: rosetta)


def test_the_installer_the_client_and_staging_need_no_qgis():
    code = (
        "import sys; sys.modules['qgis'] = None; import spatial_gnn.algorithms.runtime.staging;"
        "from spatial_gnn.processing_provider.engine import installer, session; print(installer.recipe('CPU'))"
    )
    assert succeed([sys.executable, "-c", code]).startswith("CPU ")


def test_the_environment_gets_its_own_pip_whatever_is_exported(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONEXECUTABLE", sys.executable)
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(Installer, "_uv", lambda *_: pytest.fail("QGIS's own Python should do"))
    Installer(tmp_path, "CPU", None, Network(), Monitor())._make_environment(tmp_path / "env")
    assert list((tmp_path / "env").glob("lib/*/site-packages/pip")) and not (tmp_path / "elsewhere").exists()


def test_an_environment_with_another_pythons_pip_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(Installer, "_run", lambda *_: [pytest.__file__])
    with pytest.raises(StepFailed, match="no pip of its own"):
        Installer(tmp_path, "CPU", None, Network(), Monitor())._add_pip(tmp_path)


def test_qgiss_cpp_runtime_stays_at_the_end_of_the_path(monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "vcruntime140.dll").touch()
    monkeypatch.setenv("OSGEO4W_ROOT", str(tmp_path))
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), str(tmp_path / "apps"), "/windows"]))
    path = interpreter.Interpreter("/engine/python", "built").variables()["PATH"]
    assert path.split(os.pathsep) == ["/engine", "/windows", str(tmp_path / "bin")]


@pytest.mark.parametrize("mac", [{"machine": "arm64"}, {"rosetta": True, "python": (3, 9)}])
def test_apple_silicon_gets_an_arm_python(mac, steps, monkeypatch, tmp_path):
    pretend(monkeypatch, "darwin", **mac)
    build(tmp_path)
    (venv,) = (command for command in steps.commands if "venv" in command)
    assert venv[0] == "uv" and "--python=cpython-3.15-macos-aarch64-none" in venv


@pytest.mark.parametrize(("mac", "cause"), [({}, "Intel processor"), ({"rosetta": True, "darwin": "22.6"}, "macOS 14")])
def test_a_mac_that_pytorch_has_left_is_refused_before_any_download(mac, cause, steps, monkeypatch, tmp_path):
    pretend(monkeypatch, "darwin", **mac)
    with pytest.raises(InputError, match=cause):
        build(tmp_path)
    assert not steps.commands and not list(tmp_path.iterdir())


@pytest.mark.parametrize("python", [(3, 9), (3, 16)])
def test_a_python_outside_the_tested_range_is_not_built_on(python, steps, monkeypatch, tmp_path):
    pretend(monkeypatch, "linux", python)
    assert "so uv supplies Python 3.15" in build(tmp_path)
    assert [command[0] for command in steps.commands if "venv" in command] == ["uv"]


@pytest.mark.parametrize(
    ("failing", "said"), [("--without-pip", "uv supplies Python"), ("--torch-backend=cpu", "general GPU build")]
)
def test_a_fallback_that_works_is_not_logged_as_a_failure(failing, said, steps, monkeypatch, tmp_path):
    pretend(monkeypatch, "linux")
    steps.failing = {failing}
    log = build(tmp_path)
    assert said in log and "couldn't be built" not in log and interpreter.built_record(tmp_path)
    steps.failing = {failing, "install"}
    with pytest.raises(InputError, match="The engine couldn't be built.*no such luck"):
        build(tmp_path)


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    """An organisation's server, with one wheel, and a certificate that nobody else trusts."""
    folder = tmp_path_factory.mktemp("the firm")
    for name in ("firm", "other"):
        new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
        succeed([*new, "-addext", "keyUsage=keyCertSign", "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=folder)
    signed = ["-CA", "firm.pem", "-CAkey", "firm.key", "-keyout", "server.key", "-out", "server.pem"]
    uses = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    succeed([*new, *signed, *uses], cwd=folder)
    (folder / "tiny").mkdir()
    with zipfile.ZipFile(folder / "tiny" / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"https://127.0.0.1:{server.server_port}", folder=folder, pem=folder / "firm.pem")
        server.shutdown()


def connected(firm, where, monkeypatch, folder):
    """An installer that was told of the firm's certificate in one place, while OSGeo4W's variable names another."""
    for name in (*network.CERTIFICATE_VARIABLES, "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    settings = folder / "pip.conf"
    settings.write_text("[global]\nextra-index-url =\n" + f"cert = {firm.pem}\n" * (where == "pip.conf"))
    exported = {"SSL_CERT_FILE": firm.folder / "other.pem", "PIP_CONFIG_FILE": settings, "PIP_RETRIES": 0}
    for name, value in (exported | ({where: firm.pem} if where in network.CERTIFICATE_VARIABLES else {})).items():
        monkeypatch.setenv(name, str(value))
    given = Network(authorities=firm.pem.read_text() if where == "QGIS" else "")
    made = Installer(folder, "CPU", None, given, Monitor())
    made._connect(THIS_PYTHON)
    return made


PLACES = ["QGIS", "pip.conf", "PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "nowhere"]


@pytest.mark.parametrize(
    ("program", "where"),
    [("pip", "QGIS")]
    + [pytest.param("pip", where, marks=pytest.mark.slow) for where in PLACES[1:]]
    + [pytest.param("uv", where, marks=pytest.mark.slow) for where in PLACES],
)
def test_an_organisations_certificate_reaches_pip_and_uv(program, where, firm, monkeypatch, tmp_path):
    command = [THIS_PYTHON, *installer.PIP]
    if program == "uv":
        command = [Interpreter(str(releases.uv()), "built"), "pip", "install", f"--python={sys.executable}"]
    made = connected(firm, where, monkeypatch, tmp_path)
    install = partial(made._run, *command, *made._source, f"--index-url={firm.url}", f"--target={tmp_path}/in", "tiny")
    if where == "nowhere":
        with pytest.raises(StepFailed, match="certificate isn't trusted"):
            install()
    else:
        install()
        assert (tmp_path / "in" / "tiny-1.dist-info").is_dir()


@pytest.mark.slow
def test_an_x86_uv_asks_for_the_arm_python(firm, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(releases.uv().parent))
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", firm.url)
    made = connected(firm, "QGIS", monkeypatch, tmp_path)
    pretend(monkeypatch, "darwin", rosetta=True)
    with pytest.raises(StepFailed, match=r"404.*cpython-3\.12.*aarch64-apple-darwin"):
        made._make_environment(tmp_path / "env")
