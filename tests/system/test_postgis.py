"""Against a real PostGIS server, which the test starts on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException, QgsProject, QgsProviderRegistry, QgsVectorLayer, QgsVectorLayerExporter
from toolkit import Log, by, classify, column, grid

PASSWORD = "open sesame 77"  # pragma: allowlist secret
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    """Gives a connection string for a host's name."""
    folder, account = Path(tempfile.mkdtemp()), []
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root. In a user namespace of its own, it is an ordinary user.
        account = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    (folder / "password").write_text(PASSWORD)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    subprocess.run(
        [
            *account,
            "initdb",
            "-U",
            "gis",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            f"--pwfile={folder}/password",
            folder / "data",
        ],
        check=True,
        capture_output=True,
    )
    with subprocess.Popen(
        [*account, "postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""],
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            assert any(
                time.sleep(0.2) or not subprocess.call(["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)])
                for _ in range(100)
            )

            def address(host="127.0.0.1"):
                return f"dbname='postgres' host={host} port={port} user='gis' password='{PASSWORD}'"

            # Not through QGIS, which would remember the database as having no PostGIS.
            subprocess.run(["psql", "--quiet", "-c", "CREATE EXTENSION postgis", address()], check=True)
            outcome = QgsVectorLayerExporter.exportLayer(
                grid(), f'{address()} table="public"."areas" (geom)', "postgres", grid().crs()
            )
            assert not outcome[1], outcome
            yield address
        finally:
            process.send_signal(2)
    shutil.rmtree(folder)


def sql(server, statement):
    return (
        QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(server(), {}).executeSql(statement)
    )


def table(server, name="areas"):
    return f'postgres://{server()} key=\'id\' table="public"."{name}" (geom)'


def test_it_gives_the_same_classes_and_leaks_no_password(server, tmp_path):
    outputs = {"OUTPUT": tmp_path / "o.gpkg", "MODEL": tmp_path / "m.safetensors", "REPORT": tmp_path / "r.html"}
    named_by_address = QgsVectorLayer(table(server)[11:], table(server), "postgres")
    for source in (table(server), named_by_address, f"PG:{server()}|layername=areas"):
        results = classify(source, **outputs)
        assert by(results["OUTPUT"], "code", "class") == by(classify(grid())["OUTPUT"], "code", "class")
        assert not any(
            b"sesame" in each for each in (results["log"].encode(), *(path.read_bytes() for path in outputs.values()))
        )


def test_an_input_table_is_never_overwritten(server):
    query = QgsVectorLayer(f"{server()} key='id' table=\"(SELECT * FROM areas)\" (geom)", "query", "postgres")
    for source in (table(server), query, f"PG:{server()}|layername=areas"):
        for output in (table(server), f'postgis:{server("localhost")} table="areas" (geom)'):
            with pytest.raises(QgsProcessingException, match="which is an input") as caught:
                classify(source, OUTPUT=output)
            assert "sesame" not in str(caught.value)
    assert sql(server, "SELECT count(*) FROM areas") == [[144]]


def test_a_table_is_replaced_whole_or_not_at_all(server):
    def state():
        tables = sql(server, "SELECT count(*) FROM pg_tables WHERE tablename LIKE 'spatial_gnn%'")
        return sql(server, "SELECT count(*), max(class) FROM classes"), tables

    for classes in (2, 4):
        results = classify(table(server), CLASSES=classes, OUTPUT=table(server, "classes"))
        assert state() == ([[144, classes]], [[0]]) and max(column(results["OUTPUT"], "class")) == classes
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        classify(
            table(server),
            CLASSES=3,
            OUTPUT=table(server, "classes"),
            log=Log(lambda log, text: "SED" in text and log.cancel()),
        )
    with pytest.raises(QgsProcessingException, match="failed"):  # PostgreSQL holds 1,600 columns
        classify(
            grid(**{f"f{number}": [0] * 144 for number in range(1600)}), CLASSES=3, OUTPUT=table(server, "classes")
        )
    sql(server, "CREATE VIEW seen AS SELECT * FROM classes")
    with pytest.raises(QgsProcessingException, match="is unchanged"):
        classify(table(server), CLASSES=3, OUTPUT=table(server, "classes"))
    assert state() == ([[144, 4]], [[0]])


def test_repeated_ids_and_plain_tables_are_written(server):
    classify(grid(id=[1] * 144), OUTPUT=table(server, "repeats"), PROFILES=f'postgres://{server()} table="profiles"')
    assert sql(server, "SELECT count(*), max(id), (SELECT count(*) FROM profiles) FROM repeats") == [[144, 1, 12]]


def test_a_loaded_table_is_reloaded(server):
    classify(grid(), METHOD="k-means", OUTPUT=table(server, "shown"))
    shown = QgsProject.instance().addMapLayer(QgsVectorLayer(table(server, "shown")[11:], "shown", "postgres"))
    classify(grid(10, extra=range(100)), METHOD="k-means", CLASSES=2, OUTPUT=table(server, "shown"))
    assert (shown.featureCount(), max(column(shown, "class")), max(column(shown, "extra"))) == (100, 2, 99)
    QgsProject.instance().clear()
