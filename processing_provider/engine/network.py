"""Passes an organisation's proxy and certificates on to pip and uv. Certificates are always checked."""

from __future__ import annotations

import os
import re
import ssl
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

CERTIFICATE_VARIABLES = ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
"""Each names a file of authorities. pip and uv read different ones, and each file can shut out all the others."""
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")


@dataclass(frozen=True)
class Network:
    """`proxy` is the variables that name a proxy, and `authorities` is the PEM text of those that QGIS trusts."""

    proxy: dict[str, str] = field(default_factory=dict)
    authorities: str = ""

    def variables(self, bundle: Path, pip_files: Iterable[str] = ()) -> dict[str, str]:
        """Variables for pip and uv, which point both at `bundle`.

        That file is given every authority that is trusted by QGIS, by the system, or by a file that is named in a
        variable or in `pip_files`.
        """
        files = [*pip_files, *(os.environ.get(name, "") for name in CERTIFICATE_VARIABLES)]
        texts = [Path(file).read_text(encoding="latin-1") for file in files if os.path.isfile(file)]
        texts += map(ssl.DER_cert_to_PEM_cert, ssl.create_default_context().get_ca_certs(binary_form=True))
        if not (found := dict.fromkeys(CERTIFICATE.findall("\n".join([self.authorities, *texts])))):
            return dict(self.proxy)
        bundle.write_text("\n".join(found) + "\n", encoding="ascii")
        return self.proxy | dict.fromkeys(CERTIFICATE_VARIABLES, str(bundle))


def _proxy_of_qgis() -> dict[str, str]:
    """QGIS's proxy, as pip and uv read it. Where QGIS follows the system's, so do they."""
    from qgis.core import QgsNetworkAccessManager
    from qgis.PyQt.QtNetwork import QNetworkProxy

    manager = QgsNetworkAccessManager.instance()
    proxy = manager.fallbackProxy()
    if not proxy.hostName() or proxy.type() in (QNetworkProxy.ProxyType.NoProxy, QNetworkProxy.ProxyType.DefaultProxy):
        return {}
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    address = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = ",".join(urlsplit(url).hostname or url for url in manager.noProxyList() if url)
    variables = {"http_proxy": address, "https_proxy": address, "no_proxy": direct}
    return variables if sys.platform == "win32" else variables | {name.upper(): v for name, v in variables.items()}


def network_of_qgis() -> Network:
    """QGIS's own settings. Call this on the main thread."""
    from qgis.core import QgsApplication

    return Network(_proxy_of_qgis(), bytes(QgsApplication.authManager().trustedCaCertsPemText()).decode("ascii"))
