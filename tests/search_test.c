/* The detector and the searches, on grids of made-up log-likelihoods. */
#include "engine/target.h"
#include "engine/viterbi.h"
#include "tests/testing.h"

enum { MOST_FRAMES = 160, MOST_STATES = 20 };

struct table {
    float nats[MOST_FRAMES][MOST_STATES];
    unsigned asked[MOST_FRAMES][MOST_STATES];
    struct grid grid;
};

static struct cell look_up(void *context, size_t frame, size_t state)
{
    struct table *table = context;
    assert_true(frame < table->grid.frames && state < table->grid.states);
    assert_int_equal(table->asked[frame][state]++, 0);
    return grid_cell(table->nats[frame][state], false);
}

/* Empties the grid. */
static struct grid *lay(struct table *table, size_t states, size_t frames)
{
    struct error err;
    grid_free(&table->grid);
    memset(table->asked, 0, sizeof table->asked);
    table->grid = (struct grid){.states = states, .evaluate = look_up, .context = table};
    assert_ok(grid_extend(&table->grid, frames, &err));
    return &table->grid;
}

/* Each frame favours its state on the path `ends` by `lead`, under noise of up to `noise`. */
static void fill(struct table *table, const uint16_t *ends, float lead, unsigned noise,
                 uint32_t *seed)
{
    for (size_t t = 0, state = 0; t < MOST_FRAMES; t++) {
        state += ends && t == ends[state] && ends[state + 1];
        for (size_t s = 0; s < MOST_STATES; s++)
            table->nats[t][s] = (s == state ? lead : 0) - (float)(test_random(seed) % (noise + 1));
    }
}

static void set_timings(struct timing *timings, uint8_t threshold, uint8_t overdue)
{
    for (size_t s = 0; s < MOST_STATES; s++)
        timings[s] = (struct timing){threshold, overdue};
}

/* With tδ = 2, state 1 ends at t5, which is decided at t7, and state 2 at t9, decided at t11. The
 * paper counts from 1. A rise of one frame at t3 is too short to be a change. */
static void figure_1(void **state)
{
    struct table *table = *state;
    struct timing timings[MOST_STATES];
    struct detector detector = {0};
    struct error err;
    uint16_t ends[3];
    set_timings(timings, 2, 0);
    fill(table, (uint16_t[]){5, 9, 14, 0}, 2, 0, &(uint32_t){0});
    table->nats[2][1] = 3;
    struct grid *grid = lay(table, 3, 1);
    for (size_t t = 1; t <= 14; t++) {
        assert_ok(grid_extend(grid, t, &err));
        detector_advance(&detector, ends, grid, timings);
        assert_int_equal(detector.state, (t >= 7) + (t >= 11));
    }
    detector_finish(&detector, ends, grid, timings);
    assert_memory_equal(ends, ((uint16_t[]){5, 9, 14}), sizeof ends);
    /* Figure 1c, less each state's first frame, which no ratio can take from it. */
    for (size_t t = 1; t <= 14; t++) {
        assert_int_equal(table->asked[t - 1][0], t >= 2 && t <= 7);
        assert_int_equal(table->asked[t - 1][1], t >= 2 && t <= 11);
        assert_int_equal(table->asked[t - 1][2], t >= 7 && t <= 11);
    }
}

static void a_missed_state_is_passed_once_it_is_overdue(void **state)
{
    struct table *table = *state;
    struct timing timings[MOST_STATES];
    uint16_t ends[4];
    fill(table, (uint16_t[]){10, 11, 40, 60, 0}, 10, 0, &(uint32_t){0});
    for (size_t t = 11; t < 60; t++)
        table->nats[t][1] = -20;
    set_timings(timings, 3, 0);
    search_path(ends, lay(table, 4, 60), SEARCH_SEQUENTIAL, timings);
    assert_int_equal(ends[0], 57);
    set_timings(timings, 3, 15);
    search_path(ends, lay(table, 4, 60), SEARCH_SEQUENTIAL, timings);
    assert_memory_equal(ends, ((uint16_t[]){10, 11, 40, 60}), sizeof ends);
}

/* Bit t of a pattern says that frame t + 1 enters a new state. */
static float brute_force(const struct table *table, size_t states, size_t frames)
{
    float best = -INFINITY;
    for (unsigned pattern = 0; pattern < 1U << (frames - 1); pattern++) {
        if ((size_t)__builtin_popcount(pattern) != states - 1)
            continue;
        float sum = 0;
        for (size_t t = 0, s = 0; t < frames; s += pattern >> t++ & 1)
            sum += table->nats[t][s];
        best = fmaxf(best, sum);
    }
    return best;
}

static float score_of_whole_path(const uint16_t *ends, struct grid *grid)
{
    for (size_t s = 0; s < grid->states; s++)
        assert_true(ends[s] > (s ? ends[s - 1] : 0));
    assert_int_equal(ends[grid->states - 1], grid->frames);
    return path_score(ends, grid);
}

static void viterbi_finds_the_best_of_all_paths(void **state)
{
    struct table *table = *state;
    uint32_t seed = 1;
    for (int round = 0; round < 300; round++) {
        const size_t states = 1 + test_random(&seed) % 6, frames = states + test_random(&seed) % 8;
        uint16_t ends[MOST_STATES];
        fill(table, NULL, 0, 40, &seed);
        search_path(ends, lay(table, states, frames), SEARCH_VITERBI, NULL);
        assert_float_equal(score_of_whole_path(ends, &table->grid),
                           brute_force(table, states, frames), 0);
    }
}

static void no_search_beats_viterbi(void **state)
{
    struct table *table = *state;
    uint32_t seed = 2;
    for (int round = 0; round < 500; round++) {
        const size_t states = 1 + test_random(&seed) % MOST_STATES;
        const size_t frames = states + test_random(&seed) % (round % 2 ? 4 : 140);
        struct timing timings[MOST_STATES];
        uint16_t ends[MOST_STATES];
        for (size_t s = 0; s < states; s++)
            timings[s] = (struct timing){1 + test_random(&seed) % 6, test_random(&seed) % 20};
        fill(table, NULL, 0, round % 3 ? 20 : 900, &seed);
        search_path(ends, lay(table, states, frames), SEARCH_VITERBI, NULL);
        const float best = path_score(ends, &table->grid);
        for (enum search search = 0; search <= SEARCH_BEAM; search++) {
            struct grid *grid = lay(table, states, frames);
            search_path(ends, grid, search, timings);
            const float rough = score_of_whole_path(ends, grid);
            viterbi_near(ends, grid, 1 + (size_t)round % 3);
            const float settled = score_of_whole_path(ends, grid);
            assert_true(rough <= settled && settled <= best);
            target_search(ends, grid, search, timings);
            assert_true(score_of_whole_path(ends, grid) <= best);
        }
    }
}

static void clear_changes_are_found_at_the_cost_of_equation_5(void **state)
{
    enum { STAY = MOST_FRAMES / MOST_STATES };
    struct table *table = *state;
    struct timing timings[MOST_STATES];
    uint16_t truth[MOST_STATES + 1] = {0}, ends[MOST_STATES];
    for (size_t s = 0; s < MOST_STATES; s++)
        truth[s] = (uint16_t)(STAY * (s + 1));
    fill(table, truth, 10, 4, &(uint32_t){3});
    set_timings(timings, 3, 2 * STAY);
    for (enum search search = 0; search <= SEARCH_BEAM; search++) {
        search_path(ends, lay(table, MOST_STATES, MOST_FRAMES), search, timings);
        assert_memory_equal(ends, truth, sizeof ends);
        if (search == SEARCH_PAPER || search == SEARCH_SEQUENTIAL)
            assert_true(table->grid.evaluated <= 2 * (MOST_FRAMES + (MOST_STATES - 1) * 6UL));
    }
}

static int new_table(void **state)
{
    *state = calloc(1, sizeof(struct table));
    return !*state;
}

static int free_table(void **state)
{
    struct table *table = *state;
    grid_free(&table->grid);
    free(table);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figure_1),
        cmocka_unit_test(a_missed_state_is_passed_once_it_is_overdue),
        cmocka_unit_test(viterbi_finds_the_best_of_all_paths),
        cmocka_unit_test(no_search_beats_viterbi),
        cmocka_unit_test(clear_changes_are_found_at_the_cost_of_equation_5),
    };
    return cmocka_run_group_tests(tests, new_table, free_table);
}
