"""Opens a call for RTP, prints where to send it, and then what happens.

Usage: python3 examples/verify_rtp.py SPEAKER SENDER_IP
"""

import sys

import grpc
import viv_pb2 as viv
from connection import AUTH, claim, switches, words

if len(sys.argv) != 3:
    sys.exit(__doc__)
request = viv.OpenRtpCallRequest(order=claim(sys.argv[1]), sender=sys.argv[2])
try:
    for event in switches.OpenRtpCall(request, metadata=AUTH, timeout=60):
        if event.rtp_address:  # for the media gateway, or ARI's externalMedia
            print("send to", event.rtp_address, flush=True)
        elif event.dtmf:
            print("key", event.dtmf, flush=True)
except grpc.RpcError as error:
    sys.exit(f"{error.code().name}: {error.details()}")
print(*words(event.outcome))
sys.exit(event.outcome.verdict != viv.ACCEPT)
