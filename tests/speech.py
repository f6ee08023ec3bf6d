"""Synthetic callers who say whatever a test asks, in the manner of tests/voices."""

import random
import struct
import subprocess
import tempfile

from harness import ULAW, pb

PITCH = {"rms": 100, "slt": 172}
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
STRINGS = ["1390458762", "7531084926", "3241865079"]
RAW = ["-t", "s16", "-r", "8000", "-c", "1"]


def sox(arguments, audio=None):
    return subprocess.check_output(["sox", "-R", "-V1", *arguments], input=audio)


def say(text, take=0, voice="rms"):
    """Raw µ-law. A string of digits is read one by one. Each take has its own pace and pitch."""
    chance = random.Random(f"{text} {take}")
    words = [DIGITS[int(digit)] for digit in text] if text.isdigit() else text.split()
    ssml = " ".join(f'<prosody rate="{chance.uniform(0.75, 1.1):.2f}">{w}</prosody>' for w in words)
    pitch = f"int_f0_target_mean={PITCH[voice] * chance.uniform(0.93, 1.08):.0f}"
    with tempfile.NamedTemporaryFile(suffix=".wav") as raw:
        command = ["flite", "-voice", voice, "-ssml", "--setf", pitch, "-o", raw.name]
        subprocess.run([*command, "-t", f"<speak>{ssml}</speak>"], check=True)
        effects = f"gain -6 speed {chance.randint(-25, 25)}c rate 8000 sinc 200-3600 norm -10"
        speech = sox([raw.name, *RAW, "-", *effects.split(), "pad", "0.4", "1.8"])
    noisy = (sample + chance.randint(-40, 40) for (sample,) in struct.iter_unpack("h", speech))
    return sox([*RAW, "-", "-t", "ul", "-"], struct.pack(f"{len(speech) // 2}h", *noisy))


def enrol_digits(client, speaker, strings=STRINGS):
    takes = [pb.Recording(format=ULAW, audio=[say(text)], text=text) for text in strings]
    return client.Enroll(profile=pb.Profile(speaker=speaker, mode=pb.DIGITS), takes=takes)


def over_another_line(ulaw):
    """Later, quieter, in a narrower band, and through GSM."""
    effects = "pad 0.237 gain -5 sinc 300-3300"
    gsm = sox(["-t", "ul", "-r", "8000", "-c", "1", "-", "-t", "gsm", "-", *effects.split()], ulaw)
    return sox(["-t", "gsm", "-", "-t", "ul", "-"], gsm)
