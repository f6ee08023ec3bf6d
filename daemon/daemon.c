#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/process.h"
#include "call/cascade.h"
#include "daemon/backgrounds.h"
#include "daemon/bearers.h"
#include "daemon/rebuild.h"
#include "daemon/rosters.h"
#include "daemon/tickets.h"
#include "daemon/upkeep.h"
#include "store/tokens.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

/* Moving packets takes about as long as scoring them. */
enum { CORES_PER_LOOP = 2 };

struct edition {
    struct edition *older;
    struct config config;
    struct policy policy;
};

static const char *or_null(const char *path)
{
    return *path ? path : NULL;
}

static bool load_policy(struct policy *policy, const struct config *config,
                        const struct models *models, struct error *err)
{
    if (!policy_default(policy, models, err))
        return false;
    policy->search = config->decoder;
    policy->early_verdicts = config->early_verdicts;
    policy->adapt = config->adapt;
    if (config->false_accept_rate > 0)
        policy->false_accept_rate = config->false_accept_rate;
    if (config->no_input_ms)
        policy->no_input_ms = config->no_input_ms;
    if (config->end_silence_ms)
        policy->end_silence_ms = config->end_silence_ms;
    if (config->max_call_ms)
        policy->max_call_ms = config->max_call_ms;
    if (config->talk_silence_ms)
        policy->talk_silence_ms = config->talk_silence_ms;
    return (!*config->embedding_model ||
            cascade_configure(policy, config->embedding_model, NULL, err)) &&
           (!*config->calibration ||
            calibration_load(&policy->calibration, config->calibration, err)) &&
           (!*config->digit_calibration ||
            calibration_load(&policy->digit_calibration, config->digit_calibration, err)) &&
           (!*config->free_calibration ||
            calibration_load(&policy->free_calibration, config->free_calibration, err)) &&
           policy_suits(policy, models, err);
}

bool daemon_configure(struct daemon *daemon, const struct config *config, struct error *err)
{
    struct edition *edition = calloc(1, sizeof *edition);
    if (!edition)
        return FAIL_MEMORY(err);
    if (!load_policy(&edition->policy, config, daemon->models, err)) {
        free(edition);
        return false;
    }
    edition->config = *config;
    edition->older = daemon->editions;
    daemon->editions = edition;
    daemon->config = &edition->config;
    daemon->policy = &edition->policy;
    if (daemon->tickets)
        tickets_set_limit(daemon->tickets, config->max_channels);
    return true;
}

/* After the policy, so that a missing calibration is named even where the runtime is missing. */
static bool load_pretrained(struct models *models, const struct config *config, struct error *err)
{
    return !*config->embedding_model || models_add_pretrained(models, config->embedding_model, err);
}

bool daemon_check(const struct config *config, struct error *err)
{
    struct models *models = NULL;
    struct lexicon *lexicon = NULL;
    struct fusion fusion = {0};
    struct policy policy;
    const bool ok = models_load(&models, or_null(config->model_set), err) &&
                    load_policy(&policy, config, models, err) &&
                    load_pretrained(models, config, err) &&
                    transcript_load_fusion(&fusion, models, or_null(config->fusion), err) &&
                    lexicon_load(&lexicon, or_null(config->dictionary), err);
    fusion_free(&fusion);
    lexicon_free(lexicon);
    models_free(models);
    return ok;
}

static bool open_store(struct store **out, const struct config *config, struct error *err)
{
    const struct store_server server = {config->database, config->database_timeout_ms,
                                        config->database_writers};
    return store_open_on(out, config->state, or_null(config->key_file),
                         *config->database ? &server : NULL, err);
}

static bool start_threads(struct daemon *daemon, struct error *err)
{
    const struct config *config = daemon->config;
    daemon->cores = process_cores();
    const unsigned cores = (unsigned)ceil(daemon->cores);
    const unsigned loops = config->loops ? config->loops : 1 + (cores - 1) / CORES_PER_LOOP;
    daemon->worker_count = config->workers ? config->workers : cores;
    daemon->crew.tick_ms = config->batch_ms;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        char name[16];
        snprintf(name, sizeof name, "vivd-%s", lane_names[lane]);
        const unsigned threads =
            lane == LANE_APPEALS ? config->embedding_threads : daemon->worker_count;
        if (!pool_new(&daemon->crew.pools[lane], name, threads,
                      lane == LANE_CALLS ? 0 : config->bulk_nice, err))
            return false;
    }
    if (!(daemon->loops = calloc(loops, sizeof *daemon->loops)) ||
        !(daemon->tallies = aligned_alloc(CACHE_LINE, loops * sizeof *daemon->tallies)))
        return FAIL_MEMORY(err);
    memset(daemon->tallies, 0, loops * sizeof *daemon->tallies);
    while (daemon->loop_count < loops)
        if (!loop_new(&daemon->loops[daemon->loop_count], &daemon->crew, err) ||
            !loop_start(daemon->loops[daemon->loop_count++], err))
            return false;
    return true;
}

bool daemon_open(struct daemon **out, const struct config *config, struct error *err)
{
    struct daemon *daemon = calloc(1, sizeof *daemon);
    if (!daemon)
        return FAIL_MEMORY(err);
    daemon->started_ms = clock_monotonic_ms();
    if (!models_load(&daemon->models, or_null(config->model_set), err) ||
        !daemon_configure(daemon, config, err) || !load_pretrained(daemon->models, config, err) ||
        !transcript_load_fusion(&daemon->fusion, daemon->models, or_null(config->fusion), err) ||
        !lexicon_load(&daemon->lexicon, or_null(config->dictionary), err) ||
        !open_store(&daemon->crew.store, config, err) || !bearers_new(&daemon->bearers, err) ||
        !backgrounds_new(&daemon->backgrounds, daemon->crew.store, err) ||
        !tickets_new(&daemon->tickets, config->max_channels, config->join_ms, err) ||
        !start_threads(daemon, err) || !upkeep_start(&daemon->upkeep, daemon, err) ||
        !rosters_new(&daemon->rosters, daemon, err) ||
        !rebuild_start(&daemon->rebuild, daemon, err)) {
        daemon_drain(daemon);
        daemon_close(daemon);
        return false;
    }
    *out = daemon;
    return true;
}

void daemon_drain(struct daemon *daemon)
{
    if (!daemon)
        return;
    if (daemon->tickets)
        tickets_stop(daemon->tickets);
    for (unsigned i = 0; i < daemon->loop_count; i++)
        loop_stop(daemon->loops[i], daemon->config->drain_ms);
    for (unsigned i = 0; i < daemon->loop_count; i++)
        loop_join(daemon->loops[i]);
}

void daemon_close(struct daemon *daemon)
{
    if (!daemon)
        return;
    rebuild_stop(daemon->rebuild);
    upkeep_stop(daemon->upkeep);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        pool_free(daemon->crew.pools[lane]);
    if (daemon->crew.store)
        store_close(daemon->crew.store);
    for (unsigned i = 0; i < daemon->loop_count; i++)
        loop_free(daemon->loops[i]);
    free(daemon->loops);
    free(daemon->tallies);
    for (struct edition *edition; (edition = daemon->editions); free(edition))
        daemon->editions = edition->older;
    upkeep_free(daemon->upkeep);
    bearers_free(daemon->bearers);
    rosters_free(daemon->rosters);
    tickets_free(daemon->tickets);
    backgrounds_free(daemon->backgrounds);
    fusion_free(&daemon->fusion);
    lexicon_free(daemon->lexicon);
    models_free(daemon->models);
    free(daemon);
}

bool daemon_has_room(struct daemon *daemon, struct error *err)
{
    return admission_check(&daemon->admission, daemon->config->max_channels, err);
}

bool daemon_may(const struct store_grant *grant, unsigned roles)
{
    return roles & 1U << grant->role &&
           (!(roles & OPERATOR_ONLY) || !strcmp(grant->tenant, STORE_DEFAULT_TENANT));
}

bool daemon_authorise(const struct store_grant *grant, unsigned roles, struct error *err)
{
    return daemon_may(grant, roles) ||
           FAIL(err, ERROR_DENIED, "this needs a token with the role %s%s",
                store_role_name((enum role)__builtin_ctz(roles)),
                roles & OPERATOR_ONLY ? " in the operator's tenant, " STORE_DEFAULT_TENANT : "");
}

bool daemon_make_uuid(char text[UUID_TEXT_SIZE], struct error *err)
{
    uint16_t r[8];
    if (getrandom(r, sizeof r, 0) != sizeof r)
        return FAIL(err, ERROR_INTERNAL, "the system gave no random bytes");
    snprintf(text, UUID_TEXT_SIZE, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", r[0], r[1], r[2],
             r[3] & 0xfff, 0x8000 | (r[4] & 0x3fff), r[5], r[6], r[7]);
    return true;
}
