/* groups RECORDING FOLDER MEMBERS: the CPU of identifying a recording in a group of random voices,
 * which it stores in a new state folder. Times are the whole process's, in milliseconds. */
#include "base/clock.h"
#include "call/identify.h"
#include "codecs/file.h"
#include "tests/crowd.h"

#include <stdlib.h>

enum { ROUNDS = 20, BATCH = 1000 };

struct bench {
    struct daemon *daemon;
    struct samples audio;
    struct embedding voice;
    size_t members, next;
};

typedef bool bench_step(struct bench *bench, struct error *err);

static bool hear(struct bench *bench, struct error *err)
{
    const struct audio_format format = {ENCODING_PCM16, SAMPLE_RATE};
    struct call *call = NULL;
    bool ok =
        call_identify(&call, bench->daemon->models, bench->daemon->policy, format, true, err) &&
        call_audio(call, (uint8_t *)bench->audio.data, 2 * bench->audio.count, err) &&
        call_finish(call, err);
    ok = ok && (call_identified_voice(call) || FAIL(err, ERROR_INVALID, "no voice was heard"));
    if (ok)
        bench->voice = *call_identified_voice(call);
    call_free(call);
    return ok;
}

static bool search(struct bench *bench, struct error *err)
{
    return crowd_search(&(struct sightings){0}, bench->daemon, "all", &bench->voice,
                        &(struct store_group){0}, false, err);
}

static bool change(struct bench *bench, store_change *how, size_t first, size_t count,
                   struct error *err)
{
    struct crowd crowd = {bench->daemon, "all", first, first + count};
    return store_write_wait(bench->daemon->crew.store, how, &crowd, err);
}

static bool join_and_search(struct bench *bench, struct error *err)
{
    return change(bench, crowd_join, bench->members++, 1, err) && search(bench, err);
}

static bool erase_and_search(struct bench *bench, struct error *err)
{
    return change(bench, crowd_erase, bench->next++, 1, err) && search(bench, err);
}

static bool measure(const char *name, bench_step *step, int rounds, struct bench *bench,
                    struct error *err)
{
    int64_t sum = 0, most = 0;
    for (int round = 0; round < rounds; round++) {
        const int64_t before = clock_cpu_ns();
        if (!step(bench, err))
            return false;
        const int64_t spent = clock_cpu_ns() - before;
        sum += spent;
        most = spent > most ? spent : most;
    }
    printf("%-18s mean %8.2f  most %8.2f\n", name, 1e-6 * (double)sum / rounds,
           1e-6 * (double)most);
    return true;
}

int main(int argc, char **argv)
{
    static struct bench bench; /* lasts as long as the process */
    const size_t members = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (members < ROUNDS) {
        fputs("usage: groups RECORDING FOLDER MEMBERS\n", stderr);
        return 64;
    }
    struct error err;
    bool ok = audio_file_read(&bench.audio, argv[1], SIDE_MONO, &err) &&
              crowd_open(&bench.daemon, argv[2], 256, &err) &&
              measure("hear", hear, ROUNDS, &bench, &err);
    while (ok && bench.members < members) {
        const size_t count = members - bench.members < BATCH ? members - bench.members : BATCH;
        ok = change(&bench, crowd_join, bench.members, count, &err);
        bench.members += count;
    }
    ok = ok && measure("read_whole_group", search, 1, &bench, &err) &&
         measure("search", search, ROUNDS, &bench, &err) &&
         measure("join_and_search", join_and_search, ROUNDS, &bench, &err) &&
         measure("erase_and_search", erase_and_search, ROUNDS, &bench, &err);
    if (!ok)
        fprintf(stderr, "groups: %s\n", err.message);
    crowd_close(bench.daemon);
    return !ok;
}
