"""What the Python examples share. They read VIVD_SERVER (HOST:PORT) and VIVD_TOKEN.
For TLS, VIVD_CA names a PEM file of the authorities to trust.

Generate the stubs once, from the project's root:

    python3 -m grpc_tools.protoc -Iproto/viv/v1 --python_out=examples \
        --grpc_python_out=examples viv.proto
"""

import os
from pathlib import Path

import grpc
import viv_pb2 as viv
import viv_pb2_grpc

_server = os.environ.get("VIVD_SERVER", "127.0.0.1:7330")
if "VIVD_CA" in os.environ:
    _trust = grpc.ssl_channel_credentials(Path(os.environ["VIVD_CA"]).read_bytes())
    _channel = grpc.secure_channel(_server, _trust)
else:
    _channel = grpc.insecure_channel(_server)
verifier = viv_pb2_grpc.VerifierStub(_channel)
switches = viv_pb2_grpc.SwitchesStub(_channel)
AUTH = [("authorization", "Bearer " + os.environ["VIVD_TOKEN"].strip())]


def claim(speaker: str = "", step: str = "") -> viv.Order:
    return viv.Order(verify=viv.Order.Claim(speaker=speaker, step=step))


def words(outcome: viv.Outcome) -> tuple[str, str]:
    """The verdict and its reason, such as ("accept", "match")."""
    return viv.Verdict.Name(outcome.verdict).lower(), viv.Reason.Name(outcome.reason).lower()


def create_ticket(order: viv.Order) -> str:
    return switches.CreateTicket(order, metadata=AUTH, timeout=5).ticket


def await_outcome(ticket: str, timeout: float) -> viv.Outcome:
    events = switches.WatchTicket(viv.TicketRef(ticket=ticket), metadata=AUTH, timeout=timeout)
    return list(events)[-1].outcome
