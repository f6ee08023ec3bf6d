/* A graph of words, and Viterbi's search through it over the phone network's scores.
 *
 *    silence       silence       silence
 *     ┌──┐  "oh"    ┌──┐  "five"  ┌──┐
 *     ▼  │ ───────▶ ▼  │ ───────▶ ▼  │
 *    START ───────▶  ●            END
 *           "zero"
 *
 * An arc is one pronunciation. Its states lie in slots end to end with all the others', so that a
 * step of the search is one loop. Immutable once built, and then shared by threads. */
#ifndef ENGINE_GRAPH_H
#define ENGINE_GRAPH_H

#include "engine/phone_network.h"

enum { GRAPH_START, GRAPH_END, MAX_NODES = 1024, MAX_SLOTS = 24000 };

/* Between two nodes, at a cost in nats. */
struct leg {
    size_t from, to;
    float cost;
};

struct arc {
    uint16_t from, to;
    uint16_t first, last; /* slots */
    float cost;
    bool digit;
};

/* Zero is the initial value. */
struct graph {
    size_t nodes, arc_count, slot_count, capacity;
    struct arc *arcs;
    struct sound *slots;
};

void graph_free(struct graph *graph);

/* Adds a node, at which the speaker may pause. The first two are the start and the end.
 * Too large a graph is ERROR_INVALID. */
bool graph_node(size_t *out, struct graph *graph, struct error *err);

/* Adds words in the notation of lexicon_transcribe(), with all their pronunciations. */
bool graph_add(struct graph *graph, struct leg leg, const char *phones, struct error *err);

/* Adds each digit's word. */
bool graph_add_digits(struct graph *graph, struct leg leg, struct error *err);

/* Adds each phone as a word of its own, whatever its neighbours. */
bool graph_add_phones(struct graph *graph, struct leg leg, struct error *err);

/* Where the best path is in one row. */
struct passage {
    float score;  /* with the costs paid in this row */
    bool entered; /* the arc begins here */
    bool digit;   /* the word is a digit */
    struct sound sound;
};

/* Finds the best path from the start to node `end`, with a passage for each row. Every slot is
 * visited in every row. `*found` is false if there are too few rows for any path. */
bool graph_search(struct passage *out, bool *found, const struct graph *graph, size_t end,
                  struct sound_scores scores, struct error *err);

#endif
