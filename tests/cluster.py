"""A PostgreSQL server of the tests' own, and a PgBouncer in front of it, on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.running import until

PASSWORD = "s3cret-word"
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def programs():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class Cluster:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp())
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = _free_port()
        self._names = itertools.count()
        self._run(
            "initdb",
            "-U",
            "crawler",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        )
        self.control("start")

    def _run(self, program, *words):
        command = [programs() / program, "-D", self._folder / "data", *words]
        subprocess.run(
            command, check=True, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL
        )

    def control(self, action):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", action, "-w", "-m", "fast", "-l", "log", "-o", options)

    def url(self, database):
        return f"postgresql://crawler:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        import psycopg

        name = f"crawl{next(self._names)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    @contextmanager
    def pooled(self, url, mode="transaction"):
        """The same database through a PgBouncer, whose clients share two sessions by turns."""
        port, folder = _free_port(), self._folder
        (folder / "users").write_text(f'"crawler" "{PASSWORD}"')
        (folder / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            f"pool_mode = {mode}\ndefault_pool_size = 2\n"
        )
        pooler = subprocess.Popen([PGBOUNCER, "-q", "pool.ini"], user=self._user, cwd=folder)
        try:
            until(lambda: _is_listening(port))
            yield url.replace(f":{self.port}/", f":{port}/")
        finally:
            pooler.kill()
            pooler.wait()

    def close(self):
        self.control("stop")
        shutil.rmtree(self._folder)
