"""What transcripts cost the daemon, in CPU time: bench/words.py CALL.ulaw [SPEAKERS]...

CALL is a few seconds of raw µ-law speech. Each figure is the difference between the same requests
with and without their transcripts. $VIVD_BUILD names the build folder, if it is another.
"""

import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
import harness
from harness import ULAW, Client, Daemon, pb
from idiolects import talk

ENROLLED, HEARD = 6000, 700  # words: thirty minutes, and three


class Site:
    def __init__(self, daemon: Daemon, client: Client, audio: bytes) -> None:
        self.daemon, self.client, self.audio = daemon, client, audio

    def enrol(self, speaker: str, text: str) -> None:
        self.client.Enroll(
            profile=pb.Profile(speaker=speaker, mode=pb.FREE, replace=True),
            takes=[pb.Recording(format=ULAW, audio=[self.audio], transcript=text)],
        )

    def verify(self, speaker: str, text: str) -> None:
        outcome = self.client.verify(speaker, self.audio, mode=pb.FREE, transcript=text)
        assert bool(outcome.bigrams) == bool(text)

    def cpu_ms(self, request: Callable[[str, str], None], speaker: str, text: str) -> float:
        began = self.daemon.admin.GetCapacity().cpu_seconds
        request(speaker, text)
        return float(1000 * (self.daemon.admin.GetCapacity().cpu_seconds - began))

    def extra_ms(self, request: Callable[[str, str], None], speaker: str, text: str) -> float:
        """The median of many, which leaves the request with the transcript last."""
        gaps = [
            -self.cpu_ms(request, speaker, "") + self.cpu_ms(request, speaker, text)
            for _ in range(31)
        ]
        return sorted(gaps)[len(gaps) // 2]

    def measure(self, times: int) -> str:
        heard = talk("probe", times * HEARD, seed=1)
        enrol = self.extra_ms(self.enrol, "probe", talk("probe", times * ENROLLED))
        first = self.cpu_ms(self.verify, "probe", heard) - self.cpu_ms(self.verify, "probe", heard)
        return f"{enrol:9.2f} {self.extra_ms(self.verify, 'probe', heard):10.2f} {first:11.1f}"


def main(call: str, *sizes: str) -> None:
    harness.TIMEOUT = 3600  # the scratch tenant lasts no longer
    texts = [talk(number, ENROLLED) for number in range(200)]
    print("speakers  text  enrol ms  verify ms  rebuild ms  daemon MB")
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder), loops=1) as daemon,
        daemon.scratch() as client,
        ThreadPoolExecutor(8) as pool,
    ):
        site, enrolled = Site(daemon, client, Path(call).read_bytes()), 0
        site.enrol("probe", texts[0])  # the earliest, so that each new text changes the background
        for size in map(int, sizes or ("20", "10000")):
            numbers = range(enrolled, size)
            list(pool.map(lambda n: site.enrol(f"{n}", texts[n % len(texts)]), numbers))
            enrolled = size
            for times in 1, 10:
                figures = site.measure(times)
                megabytes = daemon.admin.GetCapacity().resident_bytes / 1e6
                print(f"{size:8} {times:4}x {figures} {megabytes:10.0f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
