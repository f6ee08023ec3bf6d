"""A daemon as its operator's tools see it."""

import http.client
import re
import socket
from contextlib import closing, contextmanager

from harness import TIMEOUT, Daemon, Feed, verify_stream
from switchboard import LISTENERS, endpoint


class Watched(Daemon):
    """With every port on."""

    def __init__(self, folder, **settings):
        ports = {"monitor_listen": "127.0.0.1:0", "agent_listen": "127.0.0.1:0", **LISTENERS}
        super().__init__(folder, **{**ports, "adapt": False, "stall_ms": 60000, **settings})
        found = dict(
            re.findall(r"listening for (.*) on (\S+)", self.log.read_text().replace('"', " "))
        )
        self.web, self.agent = found["HTTP"], found["agent checks"]

    def get(self, path, method="GET", source="127.0.0.1"):
        """Returns the status and the body."""
        connection = http.client.HTTPConnection(*endpoint(self.web), TIMEOUT, (source, 0))
        with closing(connection):
            connection.request(method, path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def metrics(self):
        lines = self.get("/metrics")[1].splitlines()
        return {name: float(value) for name, value in (x.split() for x in lines if x[0] != "#")}

    def ask_agent(self, source="127.0.0.1"):
        with socket.create_connection(endpoint(self.agent), TIMEOUT, (source, 0)) as connection:
            return connection.makefile().read()

    @contextmanager
    def holding_a_call(self, speaker="ada"):
        before = self.metrics()['vivd_channels{transport="grpc",codec="ulaw"}']
        feed = Feed(*verify_stream(speaker, b""))
        call = self.admin.StreamVerify(feed)
        try:
            self.wait_for_channels(before + 1)
            yield
        finally:
            feed.close()
        list(call)
