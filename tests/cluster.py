"""Debian's PostgreSQL and HAProxy, each in a scratch folder and on loopback."""

import os
import pathlib
import re
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import grpc
from harness import SOURCE, Client, ask_postgres, pb, wait_for

_reserved = []


def free_port():
    """It stays bound, so that no other test is given it, but a server may still listen on it."""
    _reserved.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


class Postgres:
    """A server that a test may stop, hang and search."""

    def __init__(self, *settings):
        port = free_port()
        settings = [f"port={port}", "listen_addresses=127.0.0.1", *settings]
        self.script = subprocess.Popen(
            [SOURCE / "tests/postgres", "sh", "-c", "echo $VIVD_TEST_POSTGRES; read -r _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"VIVD_TEST_SETTINGS": " ".join(f"-c {s}" for s in settings)},
        )
        self.folder = pathlib.Path(re.search(r"host=(\S+)", self.script.stdout.readline())[1])
        self.data = self.folder / "data"
        self.address = f"host=127.0.0.1 port={port} user=postgres"
        self.ask("CREATE ROLE vivd LOGIN")

    def ask(self, sql, *arguments):
        return ask_postgres(self.address, sql, *arguments)

    def new_database(self, name):
        """As docs/cluster.md has it: its owner is an ordinary role."""
        self.ask(f"CREATE DATABASE {name} OWNER vivd")
        return f"{self.address} user=vivd dbname={name}"

    def run(self, program, *arguments):
        folder = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
        owner = self.data.stat().st_uid
        subprocess.run([f"{folder}/{program}", *arguments], check=True, cwd=self.folder, user=owner)

    @contextmanager
    def crashed(self):
        self.run("pg_ctl", "stop", "-s", "-D", self.data, "--mode", "immediate")
        try:
            yield
        finally:
            self.run("pg_ctl", "restart", "-s", "-D", self.data, "--log", self.folder / "log")

    def processes(self):
        first = int((self.data / "postmaster.pid").read_text().split()[0])
        yield first
        for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if int(path.read_text().rpartition(")")[2].split()[1]) == first:
                    yield int(path.parent.name)

    def signal(self, number):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    @contextmanager
    def hung(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def folders_with(self, secret):
        found = set()
        for path in self.data.rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file() and secret in path.read_bytes():
                    found.add(path.relative_to(self.data).parts[0])
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.script.communicate("\n")


class Proxy:
    """HAProxy on etc/haproxy.cfg, with only the addresses and the files changed."""

    def __init__(self, folder, keys, a, b):
        self.address, self.control = f"127.0.0.1:{free_port()}", folder / "control"
        both = folder / "proxy.pem"
        both.write_bytes((keys / "server.pem").read_bytes() + (keys / "server.key").read_bytes())
        text = (SOURCE / "etc/haproxy.cfg").read_text()
        for old, new in {
            "10.0.0.2:7330": self.address,
            "10.0.0.7:7330": f"{a.address} agent-port {a.agent.split(':')[1]}",
            "10.0.0.8:7330": f"{b.address} agent-port {b.agent.split(':')[1]}",
            "/etc/haproxy/vivd.pem": both,
            "/etc/haproxy/vivd-ca.pem": keys / "ca.pem",
            "maxconn 4000": f"maxconn 200\n    stats socket {self.control}",
        }.items():
            assert old in text
            text = text.replace(old, str(new))
        (folder / "haproxy.cfg").write_text(text)
        self.process = subprocess.Popen(["/usr/sbin/haproxy", "-f", folder / "haproxy.cfg"])
        self.client = Client(self.address, a.token, a.credentials)

    def server(self, name):
        """Its state and its weight."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.control))
            connection.sendall(b"show stat\n")
            row = re.search(f"^vivd,{name},.*", connection.makefile().read(), re.M)[0].split(",")
            return row[17].split()[0], int(row[18])
        return None, 0

    def wait_until(self, name, state):
        wait_for(lambda: self.server(name)[0] == state)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.channel.close()
        self.process.terminate()
        self.process.wait()


class Load:
    """Callers who each make one call after another, and never retry."""

    def __init__(self, call, callers):
        self.accepted, self.lost = [0] * callers, [[] for _ in range(callers)]
        self.over = threading.Event()
        self.threads = [threading.Thread(target=self.run, args=(call, i)) for i in range(callers)]
        for thread in self.threads:
            thread.start()

    def run(self, call, caller):
        while not self.over.is_set():
            try:
                outcome = call(caller)
            except grpc.RpcError as error:
                self.lost[caller].append(f"{error.code().name} {error.details()}")
                continue
            if outcome.verdict == pb.ACCEPT:
                self.accepted[caller] += 1
            else:
                self.lost[caller].append(outcome)

    def go_on(self):
        """Until every caller has been served a few times more."""
        before = list(self.accepted)
        wait_for(lambda: all(n >= m + 3 for n, m in zip(self.accepted, before, strict=True)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.over.set()
        for thread in self.threads:
            thread.join()
