#include "engine/graph.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Two impossible slots stand before each arc, so that nothing moves or skips in from the last one.
 * The search puts the score of the arc's node in the second. */
enum { GAP = 2 };

/* Three states of 20 ms are too long for a quick phone, so a path may skip one, at a cost. */
static const float skip_cost = 2;

static const char *const digits[] = {"Z IH R OW",   "Z IY R OW", "OW",     "W AH N", "HH W AH N",
                                     "T UW",        "TH R IY",   "F AO R", "F AY V", "S IH K S",
                                     "S EH V AH N", "EY T",      "N AY N"};

void graph_free(struct graph *graph)
{
    free(graph->arcs);
    free(graph->slots);
}

static bool too_large(struct error *err)
{
    return FAIL(err, ERROR_INVALID, "there is too much to say");
}

/* Opens an arc of `length` slots, for the caller to fill. */
static bool add_arc(struct sound **slots, struct graph *graph, struct leg leg, size_t length,
                    struct error *err)
{
    const size_t first = graph->slot_count + GAP, count = first + length;
    if (count > MAX_SLOTS)
        return too_large(err);
    if (count > graph->capacity) {
        struct sound *more_slots = realloc(graph->slots, 2 * count * sizeof *more_slots);
        graph->slots = more_slots ? more_slots : graph->slots;
        struct arc *more_arcs = realloc(graph->arcs, (2 * count / (GAP + 1)) * sizeof *more_arcs);
        graph->arcs = more_arcs ? more_arcs : graph->arcs;
        if (!more_slots || !more_arcs)
            return FAIL_MEMORY(err);
        graph->capacity = 2 * count;
    }
    while (graph->slot_count < first)
        graph->slots[graph->slot_count++] = (struct sound){NO_CLASS, BEFORE, AFTER};
    graph->slot_count = count;
    graph->arcs[graph->arc_count++] =
        (struct arc){(uint16_t)leg.from,    (uint16_t)leg.to, (uint16_t)first,
                     (uint16_t)(count - 1), leg.cost,         false};
    *slots = graph->slots + first;
    return true;
}

bool graph_node(size_t *out, struct graph *graph, struct error *err)
{
    struct sound *slot = NULL;
    if (graph->nodes == MAX_NODES)
        return too_large(err);
    *out = graph->nodes++;
    if (!add_arc(&slot, graph, (struct leg){*out, *out, 0}, 1, err))
        return false;
    *slot = sound_of_silence;
    return true;
}

static bool add_pronunciation(struct graph *graph, struct leg leg, const char *phones, size_t size,
                              struct error *err)
{
    char *one = strndup(phones, size);
    struct chain chain = {0};
    struct sound *slots = NULL;
    const bool ok = (one || FAIL_MEMORY(err)) && chain_parse(&chain, one, NULL, err) &&
                    (chain.length > 2 || FAIL(err, ERROR_INVALID, "a word has no phones")) &&
                    add_arc(&slots, graph, leg, chain.length - 2, err);
    for (size_t i = 1; ok && i + 1 < chain.length; i++)
        slots[i - 1] = sound_of(&chain, i);
    for (size_t i = 0; ok && i < COUNT(digits); i++)
        graph->arcs[graph->arc_count - 1].digit |= !strcmp(text_trim(one), digits[i]);
    free(chain.links);
    free(one);
    return ok;
}

bool graph_add(struct graph *graph, struct leg leg, const char *phones, struct error *err)
{
    for (const char *at = phones;; at++) {
        const char *word_end = at + strcspn(at, "|");
        struct leg word = leg;
        if (*word_end && !graph_node(&word.to, graph, err))
            return false;
        for (;; at++) {
            const size_t size = strcspn(at, "|/");
            if (!add_pronunciation(graph, word, at, size, err))
                return false;
            at += size;
            if (at == word_end)
                break;
        }
        if (!*at)
            return true;
        leg = (struct leg){word.to, leg.to, 0};
    }
}

bool graph_add_digits(struct graph *graph, struct leg leg, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(digits); i++)
        ok = graph_add(graph, leg, digits[i], err);
    return ok;
}

bool graph_add_phones(struct graph *graph, struct leg leg, struct error *err)
{
    for (size_t state = 0; state < SILENCE; state += PHONE_LENGTH) {
        struct sound *slots = NULL;
        if (!add_arc(&slots, graph, leg, PHONE_LENGTH, err))
            return false;
        for (size_t place = 0; place < PHONE_LENGTH; place++)
            slots[place] = (struct sound){(uint8_t)(state + place), ANY_NEIGHBOUR, ANY_NEIGHBOUR};
    }
    return true;
}

struct trellis {
    const struct graph *graph;
    const struct kernels *kernels;
    size_t width;        /* the slots, rounded up to whole vectors */
    float *before, *now; /* each slot's best score in the last row, and in this one */
    float nodes[MAX_NODES];
    uint8_t *moves;     /* for each row and slot: how many slots back the best path came from */
    uint16_t *arrivals; /* for each row and node: by which arc */
};

static void advance(struct trellis *v, size_t t, const float row[ROW])
{
    const struct graph *graph = v->graph;
    const struct arc *arcs = graph->arcs;
    float *before = v->now, *now = v->before;
    for (size_t a = 0; a < graph->arc_count; a++)
        before[arcs[a].first - 1] = v->nodes[arcs[a].from] - arcs[a].cost;
    for (size_t s = 0; s < graph->slot_count; s++)
        now[s] = sound_score(row, graph->slots[s]);
    v->kernels->step(now, v->moves + t * v->width, before, v->width, skip_cost);

    uint16_t *arrivals = v->arrivals + t * graph->nodes;
    for (size_t n = 0; n < graph->nodes; n++)
        v->nodes[n] = IMPOSSIBLE_SCORE;
    for (size_t a = 0; a < graph->arc_count; a++) {
        const size_t to = arcs[a].to;
        const float score = now[arcs[a].last], best = v->nodes[to];
        /* Arithmetic, since a branch would take its time from what was said. */
        arrivals[to] = (uint16_t)(arrivals[to] + (score > best) * (a - arrivals[to]));
        v->nodes[to] = score > best ? score : best;
    }
    v->before = before;
    v->now = now;
}

static void trace(struct passage *out, const struct trellis *v, size_t node,
                  struct sound_scores scores)
{
    const struct graph *graph = v->graph;
    for (size_t t = scores.count; t > 0;) {
        const struct arc arc = graph->arcs[v->arrivals[(t - 1) * graph->nodes + node]];
        for (size_t slot = arc.last; slot >= arc.first && t > 0;) {
            t--;
            const struct sound sound = graph->slots[slot];
            const uint8_t move = v->moves[t * v->width + slot];
            slot -= move;
            const bool entered = slot < arc.first;
            const float costs = (move == 2 ? skip_cost : 0) + (entered ? arc.cost : 0);
            out[t] = (struct passage){sound_score(scores.rows[t], sound) - costs, entered,
                                      arc.digit, sound};
        }
        node = arc.from;
    }
}

bool graph_search(struct passage *out, bool *found, const struct graph *graph, size_t end,
                  struct sound_scores scores, struct error *err)
{
    const size_t width = (graph->slot_count / WIDEST + 1) * WIDEST, cells = 2 * (WIDEST + width);
    float *both = malloc(cells * sizeof *both);
    struct trellis v = {.graph = graph,
                        .kernels = kernels_best(),
                        .width = width,
                        .moves = calloc(scores.count + 1, width),
                        .arrivals = calloc(scores.count + 1, graph->nodes * sizeof *v.arrivals)};
    const bool ok = (both && v.moves && v.arrivals) || FAIL_MEMORY(err);
    if (ok) {
        v.before = both + WIDEST;
        v.now = v.before + width + WIDEST;
        for (size_t s = 0; s < cells; s++)
            both[s] = IMPOSSIBLE_SCORE;
        for (size_t n = GRAPH_START + 1; n < graph->nodes; n++)
            v.nodes[n] = IMPOSSIBLE_SCORE;
        for (size_t t = 0; t < scores.count; t++)
            advance(&v, t, scores.rows[t]);
        *found = scores.count && v.nodes[end] > IMPOSSIBLE_SCORE / 2;
        if (*found)
            trace(out, &v, end, scores);
    }
    free(both);
    free(v.moves);
    free(v.arrivals);
    return ok;
}
