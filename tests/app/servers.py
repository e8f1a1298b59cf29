"""Real PostgreSQL and Orthanc, each in a temporary directory on a free loopback port."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ORTHANC_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def program(name):
    """Debian keeps servers off the PATH."""
    directories = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), "/usr/sbin", os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(directories))


@contextmanager
def postgresql():
    """Yields a database's URL."""
    port = free_port()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "password").write_text("db-secret")
        if user:
            shutil.chown(directory, user)
            shutil.chown(Path(directory, "password"), user)

        def run(name, *arguments):
            subprocess.run([program(name), "-D", "data", *arguments], cwd=directory, user=user, check=True)

        run("initdb", "-U", "sdr", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://sdr:db-secret@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def orthanc():
    """Yields the DICOMweb URL."""
    port = free_port()
    with tempfile.TemporaryDirectory() as directory:
        configuration = {
            "HttpPort": port,
            "DicomServerEnabled": False,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {"sdr": "pacs@secret"},
            "DefaultEncoding": "Utf8",
            "Plugins": [str(ORTHANC_PLUGIN)],
        }
        Path(directory, "orthanc.json").write_text(json.dumps(configuration))
        with subprocess.Popen([program("Orthanc"), "orthanc.json"], cwd=directory) as server:
            try:
                while not _is_listening(port):
                    assert server.poll() is None, "Orthanc did not start"
                    time.sleep(0.1)
                yield f"http://sdr:pacs%40secret@127.0.0.1:{port}/dicom-web"
            finally:
                server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
