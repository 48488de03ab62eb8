"""Throwaway PostgreSQL, Redis and mail servers on loopback."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from pathlib import Path

import psycopg
import redis
from aiosmtpd.controller import Controller


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, ignoring=(), every=0.05):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring:
            pass
        time.sleep(every)
    raise TimeoutError(f"still waiting after {seconds} s")


def postgres_folder():
    """Debian keeps the server's programs off the PATH."""
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
    return Path(found[-1]).resolve().parent if found[-1] else None


class Postgres:
    def __init__(self, durable=False):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="stainwatch-postgres-"))
        self.durable = durable
        self.account = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if self.account:
            shutil.chown(self.folder, "postgres")
        self._spawn("initdb", "--auth=trust", "--username=postgres", "--no-sync", "-E", "UTF8").wait()
        self.start()

    def _spawn(self, program, *arguments):
        command = [postgres_folder() / program, "-D", self.folder, *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.folder, **quiet, **self.account)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", *([] if self.durable else ["-F"])]
        self.process = self._spawn("postgres", *options)
        wait_until(lambda: self.execute("SELECT 1") or True, ignoring=psycopg.OperationalError)

    def stop(self, how=signal.SIGINT):
        """SIGQUIT stops it as a crash would."""
        self.process.send_signal(how)
        self.process.wait()

    def remove(self):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, template="template1"):
        name = f"test_{os.urandom(6).hex()}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)


def pgbouncer_program():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def pgbouncer(postgres):
    """In transaction mode, with two server connections that it uses by turns. Gives its port."""
    port = free_port()
    configuration = postgres.folder / f"pgbouncer-{port}.ini"
    configuration.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    command = [pgbouncer_program(), configuration]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **postgres.account) as process:
        try:
            wait_until(
                lambda: socket.create_connection(("127.0.0.1", port)).close() or True, ignoring=OSError
            )
            yield port
        finally:
            process.kill()


class Redis:
    def __init__(self, *options):
        self.port = free_port()
        self.options = list(map(str, options))
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += self.options
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_until(self.client.ping, ignoring=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()


class MailServer:
    """Keeps each letter with its recipients. It turns away `refused` for now, and `unknown` for good."""

    def __init__(self):
        self.port, self.received, self.refused, self.full = free_port(), [], set(), False
        self.unknown = set()
        self.settings = {"smtp_host": "127.0.0.1", "smtp_port": self.port, "smtp_starttls": False}
        self.controller = None

    def start(self, **options):
        place = {"hostname": "127.0.0.1", "port": self.port, "server_hostname": "localhost"}
        self.controller = Controller(self, **place, **options)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
        self.controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @contextmanager
    def stopped(self):
        self.stop()
        yield
        self.start()

    @contextmanager
    def refusing(self):
        self.full = True
        yield
        self.full = False

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.full or self.refused & set(envelope.rcpt_tos):
            return "451 Try again later"
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"
