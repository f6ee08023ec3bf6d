#include "tests/crowd.h"
#include "tests/scratch.h"

#include <math.h>
#include <pthread.h>

static struct error err;

static struct placed_embedding plain_voice(uint64_t seed)
{
    return (struct placed_embedding){crowd_voice(seed), 0, 1 / sqrtf(EMBEDDING)};
}

static void a_sketch_scores_as_its_embedding_does(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        const struct placed_embedding a = {crowd_voice(seed), 0.2F, 0.1F};
        const struct placed_embedding b = {crowd_voice(seed / 2 * 2), 0.1F, 0.05F};
        const struct sketch sketch = sketch_make(&a, SKETCH_FREE);
        struct neighbours nearest[SKETCH_KINDS];
        sketches_search(nearest, &sketch, 1, &b);
        assert_float_equal(nearest[SKETCH_FREE].at[0].evidence, cohort_compare(&a, &b), 0.05);
    }
}

/* The evidence between random voices is close to a standard normal variable. */
static void false_matches_hold_as_the_group_grows(void **state)
{
    (void)state;
    enum { MOST = 3000, CALLS = 1000 };
    static struct sketch sketches[MOST];
    const struct ranker ranker = {.of[SKETCH_FREE] = {.scale = 1, .tail_slope = 1}};
    for (size_t i = 0; i < MOST; i++) {
        const struct placed_embedding voice = plain_voice(i);
        sketches[i] = sketch_make(&voice, SKETCH_FREE);
    }
    for (size_t size = 3; size <= MOST; size *= 10) {
        unsigned matches = 0;
        for (size_t call = 0; call < CALLS; call++) {
            const struct placed_embedding stranger = plain_voice(MOST + call);
            struct ranking ranking;
            ranker_rank(&ranking, &ranker, (struct gallery){sketches, size, size}, &stranger, 0.05);
            matches += ranking.at[0].matches;
        }
        assert_in_range(matches, 15, 70);
    }
}

static void an_erasure_reaches_the_cache_before_it_is_acknowledged(void **state)
{
    (void)state;
    struct daemon *daemon;
    struct store_group group;
    struct sightings found;
    const struct embedding voice = crowd_voice(7);
    assert_ok(crowd_open(&daemon, "state", 256, &err));
    struct store *store = daemon->crew.store;
    assert_ok(store_write_wait(store, crowd_join, &(struct crowd){daemon, "g", 0, 20}, &err));
    assert_ok(crowd_search(&found, daemon, "g", &voice, &group, false, &err));
    assert_string_equal(found.at[0].speaker, "7");
    const float own_score = found.at[0].score;

    assert_ok(store_write_wait(store, crowd_erase, &(struct crowd){daemon, "g", 7, 8}, &err));
    assert_fails(crowd_search(&found, daemon, "g", &voice, &group, true, &err), ERROR_ABORTED, "");
    assert_ok(store_write_wait(store, crowd_join, &(struct crowd){daemon, "g", 20, 21}, &err));
    assert_ok(crowd_search(&found, daemon, "g", &voice, &group, false, &err));
    assert_true(found.at[0].score < own_score / 2);
    assert_int_equal(group.seats, 20); /* the newcomer has the empty seat */
    crowd_close(daemon);
}

struct searcher {
    const struct daemon *daemon;
    const char *group;
    atomic_bool *stop;
    float same_voice; /* a score that no other voice reaches */
    unsigned wrong;
    pthread_t thread;
};

/* Speakers come and go in one seat, so a name read at the wrong moment would be another's. */
static void *search_on(void *context)
{
    struct searcher *it = context;
    for (size_t seed = 0; !*it->stop; seed = (seed + 1) % 30) {
        const struct embedding voice = crowd_voice(seed);
        char name[STORE_NAME_SIZE];
        struct sightings found;
        struct error failure;
        if (!crowd_search(&found, it->daemon, it->group, &voice, &(struct store_group){0}, false,
                          &failure))
            it->wrong += failure.code != ERROR_ABORTED;
        else if (found.at[0].score > it->same_voice)
            it->wrong += strcmp(found.at[0].speaker, crowd_id(name, seed).name) != 0;
        else
            it->wrong += seed < 5;
    }
    return NULL;
}

static void searches_stay_right_under_change_and_eviction(void **state)
{
    (void)state;
    struct daemon *daemon;
    atomic_bool stop = false;
    assert_ok(crowd_open(&daemon, "state", 0, &err));
    struct store *store = daemon->crew.store;
    struct searcher searchers[] = {{daemon, "g", &stop, .wrong = 0},
                                   {daemon, "h", &stop, .wrong = 0}};
    for (struct searcher *it = searchers; it < searchers + COUNT(searchers); it++) {
        assert_ok(
            store_write_wait(store, crowd_join, &(struct crowd){daemon, it->group, 0, 5}, &err));
        const struct embedding voice = crowd_voice(0);
        struct sightings found;
        assert_ok(
            crowd_search(&found, daemon, it->group, &voice, &(struct store_group){0}, false, &err));
        it->same_voice = (found.at[0].score + found.at[1].score) / 2;
        assert_int_equal(pthread_create(&it->thread, NULL, search_on, it), 0);
    }
    for (size_t seed = 5; seed < 30; seed++) {
        struct crowd one = {daemon, "g", seed, seed + 1};
        assert_ok(store_write_wait(store, crowd_join, &one, &err));
        assert_ok(store_write_wait(store, crowd_erase, &one, &err));
    }
    stop = true;
    for (struct searcher *it = searchers; it < searchers + COUNT(searchers); it++) {
        pthread_join(it->thread, NULL);
        assert_int_equal(it->wrong, 0);
    }
    crowd_close(daemon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sketch_scores_as_its_embedding_does),
        cmocka_unit_test(false_matches_hold_as_the_group_grows),
        scratch_test(an_erasure_reaches_the_cache_before_it_is_acknowledged),
        scratch_test(searches_stay_right_under_change_and_eviction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
