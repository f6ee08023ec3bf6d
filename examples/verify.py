"""Streams a call to vivd, which answers as soon as the caller has finished the phrase.

Usage: sox call.wav -r 8000 -c 1 -t ul - | python3 examples/verify.py SPEAKER
"""

import sys
from collections.abc import Iterator

import grpc
import viv_pb2 as viv
from connection import AUTH, verifier, words


def requests(speaker: str) -> Iterator[viv.VerifyRequest]:
    yield viv.VerifyRequest(speaker=speaker, format=viv.AudioFormat(encoding=viv.ULAW))
    with open(sys.stdin.fileno(), "rb", buffering=0) as audio:
        while chunk := audio.read(800):  # 100 ms
            yield viv.VerifyRequest(audio=[chunk])


if len(sys.argv) != 2:
    sys.exit(__doc__)
try:
    *_, last = verifier.StreamVerify(requests(sys.argv[1]), metadata=AUTH, timeout=30)
except grpc.RpcError as error:
    sys.exit(f"{error.code().name}: {error.details()}")
print(*words(last.outcome))
sys.exit(last.outcome.verdict != viv.ACCEPT)
