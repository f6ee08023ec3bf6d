"""Made-up transcripts, for the tests and benchmarks."""

import itertools
import random

SYLLABLES = ["ca", "sé", "ño", "lí", "tu", "ma", "gü", "re", "pó", "di", "be", "vo", "za", "fe"]
WORDS = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)]
RANKS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def talk(speaker, words, seed=0):
    """Words by Zipf's law, eight to a line. One line in four ends with a pet phrase."""
    habits = random.Random(f"{speaker}")
    pets = [habits.choices(WORDS[:200], k=2) for _ in range(12)]
    chance = random.Random(f"{speaker} {seed}")
    lines = []
    for _ in range(words // 8):
        line = chance.choices(WORDS, cum_weights=RANKS, k=8)
        if chance.random() < 0.25:
            line[-2:] = chance.choice(pets)
        lines.append(" ".join(line) + "\n")
    return "".join(lines)
