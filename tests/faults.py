"""A vivd with tests/faults.c linked in, and its controls. VIVD_PROOFS=full runs proofs in full."""

import ctypes
import mmap
import os
import struct

import pytest
from harness import Daemon

FULL = os.environ.get("VIVD_PROOFS") == "full"
PATIENT = [pytest.mark.timeout(0)] if FULL else []


class Faults(ctypes.Structure):
    """As in faults.h."""

    _fields_ = tuple(
        (name, ctypes.c_longlong)
        for name in (
            "allocations",
            "io",
            "crashes",
            "disk_is_limited",
            "room",
            "logs_unsynced",
            "ignores_syncs",
        )
    )


class FaultyDaemon(Daemon):
    program = "tests/vivd_faulty"

    def __init__(self, folder, **settings):
        path = folder / "faults"
        path.write_bytes(bytes(ctypes.sizeof(Faults)))
        with path.open("r+b") as file:
            self.faults = Faults.from_buffer(mmap.mmap(file.fileno(), 0))
        self.environment = {"VIVD_FAULTS": str(path)}
        super().__init__(folder, **settings)

    def cut_power(self, survives):
        """Undoes a dead daemon's unsynced writes, then redoes each for which survives() is true."""
        (self.state / "vivd.db-shm").unlink(missing_ok=True)
        dropped = 0
        for log in self.state.glob("*.unsynced"):
            changes = list(read_changes(log.read_bytes()))
            with log.with_suffix("").open("r+b", buffering=0) as file:
                for at, size, old, _ in reversed(changes):
                    os.pwrite(file.fileno(), old, at)
                    file.truncate(size)
                for at, _, _, new in changes:
                    if not survives():
                        dropped += 1
                    elif new:
                        os.pwrite(file.fileno(), new, at)
                    else:
                        file.truncate(at)
            log.unlink()
        return dropped


def read_changes(log):
    """Each is a place, the file's size before, and the old and new bytes. The last may be torn."""
    header, end = struct.Struct("4q"), 0
    while end + header.size <= len(log):
        at, size, old_size, new_size = header.unpack_from(log, end)
        start = end + header.size
        end = start + old_size + new_size
        if end <= len(log):
            yield at, size, log[start : start + old_size], log[start + old_size : end]
