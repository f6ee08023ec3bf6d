"""Many calls at once. This file and test_shared_state.py also run under ThreadSanitizer."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import TIMEOUT, Daemon, pb, verify_stream
from speech import enrol_digits, say

CALLS, CONNECTIONS, CHUNK_SECONDS = 500, 4, 0.1


@pytest.fixture(scope="module")
def run():
    """One loop for all: grpc.aio's poller can block for ever on waking a loop that has closed."""
    loop = asyncio.new_event_loop()
    yield loop.run_until_complete
    loop.close()


async def place_calls(daemon, streams, hang_up_after=None):
    """Speaks every stream in real time, once all are in progress. Returns their outcomes."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    channels = [grpc.aio.insecure_channel(daemon.address, options) for _ in range(CONNECTIONS)]
    clock, go = asyncio.get_running_loop().time, asyncio.Event()

    async def speak(first, *rest):
        yield first
        await go.wait()
        start = clock()
        for index, message in enumerate(rest):
            await asyncio.sleep(start + index * CHUNK_SECONDS - clock())
            yield message

    async def place(index, stream):
        method = channels[index % CONNECTIONS].stream_stream("/viv.v1.Verifier/StreamVerify")
        call = method(speak(*stream), metadata=daemon.admin.metadata, timeout=TIMEOUT)
        if hang_up_after:
            await go.wait()
            await asyncio.sleep(hang_up_after())
            return call.cancel()
        return pb.Event.FromString(await call.read()).outcome

    calls = asyncio.gather(*(place(index, stream) for index, stream in enumerate(streams)))
    await asyncio.to_thread(daemon.wait_for_channels, len(streams))
    go.set()
    outcomes = await calls
    for channel in channels:
        await channel.close()
    return outcomes


def packed_stream(audio):
    return [message.SerializeToString() for message in verify_stream("ada", audio)]


def test_simultaneous_calls_get_the_verdicts_that_they_get_alone(tmp_path, voices, run):
    with Daemon(tmp_path, adapt=False, stall_ms=60000) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        audio = [voices.genuine, voices.impostor, voices.wrong, *voices.takes[3:]]
        alone = [daemon.admin.verify("ada", one) for one in audio]
        assert {outcome.verdict for outcome in alone} >= {pb.ACCEPT, pb.REJECT}
        repeats = CALLS // len(audio)
        streams = [packed_stream(one) for one in audio] * repeats
        assert run(place_calls(daemon, streams)) == alone * repeats
        assert len(daemon.audit("ada")) == 1 + len(audio) + CALLS


def test_hang_ups_at_any_moment_leave_nothing_behind(tmp_path, voices, run):
    with Daemon(tmp_path, stall_ms=60000, batch_ms=1) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        streams = [packed_stream(voices.genuine)] * 100
        run(place_calls(daemon, streams, hang_up_after=random.Random(1).random))
        daemon.wait_for_channels(0)
        assert len(daemon.audit("ada")) == 1 + len(streams)
        assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT


def test_verifications_of_several_steps_run_side_by_side(tmp_path, voices):
    with Daemon(tmp_path, remember_attempts=None, workers=4) as daemon:
        admin = daemon.admin
        admin.enrol("ada", voices.takes[:3], text=voices.text)
        enrol_digits(admin, "ada")
        answers = {text: say(text) for text in ("15213", "90048")}
        questions = [pb.Question(prompt=text, answer=text) for text in answers]
        admin.SetQuestions(speaker="ada", questions=questions)
        replies = {**answers, voices.text: voices.genuine}

        def verify(mode):
            step, reasons = admin.Begin(speaker="ada", mode=mode), []
            while step.id:
                outcome = admin.reply(step, replies.get(step.prompt) or say(step.prompt))
                reasons.append(outcome.reason)
                step = outcome.next
            return reasons

        with ThreadPoolExecutor(16) as pool:
            results = list(pool.map(verify, [pb.PHRASE, pb.ANSWER] * 8))
    assert sorted(results[::2]) == [[pb.MATCH]] + [[pb.REPLAY, pb.MATCH]] * 7
    assert results[1::2] == [[pb.MORE_NEEDED, pb.MATCH]] * 8
