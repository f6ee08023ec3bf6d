"""Runs a real vivd, and talks to it through stock grpcio."""

import hashlib
import os
import pathlib
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager

import grpc
import psycopg2
import pytest
from google.protobuf import symbol_database
from grpc_tools import protoc

SOURCE = pathlib.Path(__file__).resolve().parent.parent
BUILD = pathlib.Path(os.environ.get("VIVD_BUILD", SOURCE)).resolve()
TIMEOUT = 120  # seconds: only a hung test gets there, even under a sanitiser
POSTGRES = os.environ.get("VIVD_TEST_POSTGRES")  # from tests/postgres: all daemons then use it


def _compile_protos():
    with tempfile.TemporaryDirectory() as out:
        for path in (SOURCE / "proto").rglob("*.proto"):
            assert protoc.main(["", f"-I{path.parent}", f"--python_out={out}", str(path)]) == 0
        sys.path.insert(0, out)
        modules = [__import__(f"{name}_pb2") for name in ("viv", "health", "reflection")]
        sys.path.remove(out)
        return modules


pb, health_pb, reflection_pb = _compile_protos()
ULAW = pb.AudioFormat(encoding=pb.ULAW)
METHODS = {
    method.name: method
    for module in (pb, health_pb, reflection_pb)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


def chunks(data, size):
    return [data[i : i + size] for i in range(0, len(data), size)]


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return result


@contextmanager
def fails(code, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code, caught.value.details()
    assert words in caught.value.details()


class Feed:
    """The sending side of a stream, which stays open until it is closed."""

    def __init__(self, *messages):
        self.messages = messages
        self.closed = threading.Event()

    def __iter__(self):
        yield from self.messages
        self.closed.wait(TIMEOUT)

    def close(self):
        self.closed.set()


class Client:
    """Each RPC is a method. It takes a request, the fields of one, or an iterator of them."""

    def __init__(self, address, token, credentials=None):
        # A connection of its own, and straight to the daemon.
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self.channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def __getattr__(self, name):
        method = METHODS[name]
        request_type, reply_type = (
            symbol_database.Default().GetSymbol(message.full_name)
            for message in (method.input_type, method.output_type)
        )
        sides = (method.client_streaming, method.server_streaming)
        stub = getattr(self.channel, "_".join("stream" if side else "unary" for side in sides))(
            f"/{method.containing_service.full_name}/{name}",
            lambda request: request if isinstance(request, bytes) else request.SerializeToString(),
            reply_type.FromString,
        )

        def call(request=None, timeout=TIMEOUT, **fields):
            if request is None:
                request = request_type(**fields)
                request = [request] if method.client_streaming else request
            request = iter(request) if method.client_streaming else request
            return stub(request, metadata=self.metadata, timeout=timeout)

        return call

    def enrol(self, speaker, takes, **profile):
        return self.Enroll(
            profile=pb.Profile(speaker=speaker, **profile),
            takes=[pb.Recording(format=ULAW, audio=[take]) for take in takes],
        )

    def add_take(self, speaker, take, finish=False, **profile):
        profile = pb.Profile(speaker=speaker, **profile)
        return self.AddTake(profile=profile, format=ULAW, audio=[take], finish=finish)

    def verify(self, speaker, audio, **fields):
        return self.Verify(speaker=speaker, format=ULAW, audio=[audio], **fields)

    def reply(self, step, audio):
        return self.verify("", audio, step=step.id)


def verify_stream(speaker, audio, size=800):
    first = pb.VerifyRequest(speaker=speaker, format=ULAW)
    return [first, *(pb.VerifyRequest(audio=[chunk]) for chunk in chunks(audio, size))]


def ask_postgres(database, sql, *arguments):
    """Takes SQLite's placeholders, and gives its types."""
    with closing(psycopg2.connect(database)) as db:
        db.autocommit = True
        cursor = db.cursor()
        cursor.execute(sql.replace("%", "%%").replace("?", "%s"), arguments)
        rows = cursor.fetchall() if cursor.description else []
    return [tuple(bytes(v) if isinstance(v, memoryview) else v for v in row) for row in rows]


def database_for(server, folder):
    """The connection string of a folder's own database, which is made if need be."""
    name = "d" + hashlib.sha256(bytes(folder)).hexdigest()[:16]
    if not ask_postgres(server, "SELECT 1 FROM pg_database WHERE datname = ?", name):
        ask_postgres(server, f"CREATE DATABASE {name} STRATEGY file_copy")
    return f"{server} dbname={name}"


class Daemon:
    """A vivd on free loopback ports. Leaving the `with` block checks that it stops cleanly."""

    program = "vivd"
    listen = "127.0.0.1:0"
    environment = None  # further variables

    def __init__(self, folder, **settings):
        self.folder = folder
        self.state = folder / "state"
        self.log = folder / "vivd.log"
        self.clients = []
        self.start(**settings)

    def start(self, **settings):
        config = self.folder / "vivd.conf"
        # Most tests send one recording many times. None leaves a setting at its default.
        # On a busy machine, no test is to be refused or starved.
        settings = {"max_load_percent": 0, "bulk_nice": 0, **settings}
        settings = {"loops": 2, "workers": 2, "remember_attempts": False, **settings}
        settings = {"lockout_failures": 1000, **settings}  # and fail on purpose
        if POSTGRES and "database" not in settings:
            settings["database"] = database_for(POSTGRES, self.folder)
        self.database = settings.get("database")
        settings = {"database_timeout_ms": 120000, **settings}
        settings = {name: value for name, value in settings.items() if value is not None}
        config.write_text("".join(f'{name} = "{value}"\n' for name, value in settings.items()))
        address = self.state / "address"
        address.unlink(missing_ok=True)
        command = [BUILD / self.program, "--state", self.state, "--listen", self.listen]
        environment = os.environ | (self.environment or {})
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--config", config], stderr=log, env=environment
            )
        wait_for(lambda: address.exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.address = address.read_text().strip()
        self.token = (self.state / "admin.token").read_text().strip()
        self.admin = self.client(self.token)

    def client(self, token):
        self.clients.append(Client(self.address, token))
        return self.clients[-1]

    @contextmanager
    def scratch(self, **fields):
        feed = Feed(pb.ScratchTenantRequest(**fields))
        call = self.admin.OpenScratchTenant(feed)
        try:
            yield self.client(next(call).token)
        finally:
            feed.close()
        assert not list(call)

    def query(self, sql, *arguments):
        if self.database:
            return ask_postgres(self.database, sql, *arguments)
        with closing(sqlite3.connect(f"file:{self.state}/vivd.db?mode=ro", uri=True)) as db:
            return db.execute(sql, arguments).fetchall()

    def change(self, sql, *arguments):
        """Writes to the database behind the daemon's back, as another daemon would."""
        if self.database:
            ask_postgres(self.database, sql, *arguments)
            return
        with closing(sqlite3.connect(self.state / "vivd.db", TIMEOUT)) as db, db:
            db.execute(sql, arguments)

    def audit(self, speaker):
        sql = "SELECT action, verdict, reason FROM audit WHERE speaker = ? ORDER BY id"
        return self.query(sql, speaker)

    def wait_for_channels(self, count):
        wait_for(lambda: self.admin.GetCapacity().channels_in_use == count)

    def stop(self, how=signal.SIGTERM):
        if how:
            self.process.send_signal(how)
        while self.clients:
            self.clients.pop().channel.close()
        try:
            status = self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
        assert status == (-how if how == signal.SIGKILL else 0), self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()
