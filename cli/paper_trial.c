#include "cli/paper_trial.h"

#include "engine/ratio.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LEAST_SPEECH = 10 /* frames */ };

static double thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static struct likelihoods likelihoods_of(struct phrase *phrase)
{
    struct decoding *background = &phrase->alignment.decoding;
    const float target = ratio_term(phrase->target.ends, &phrase->target.grid);
    return (struct likelihoods){target, target - ratio_term(background->ends, &background->grid)};
}

typedef void finder(uint16_t *ends, struct grid *grid, enum search search,
                    const struct timing *timings);

/* Every search starts from an empty grid. */
static bool measure(struct search_cost *out, finder *find, const struct grid *model,
                    const struct timing *timings, struct error *err)
{
    *out = (struct search_cost){.states = (double)model->states, .frames = (double)model->frames};
    for (enum search search = 0; search < (enum search)SEARCHES; search++) {
        struct grid grid = {
            .states = model->states, .evaluate = model->evaluate, .context = model->context};
        uint16_t ends[MAX_LINKS];
        const double start = thread_cpu_ns();
        if (!grid_extend(&grid, model->frames, err))
            return false;
        find(ends, &grid, search, timings);
        out->cpu_ns[search] = thread_cpu_ns() - start;
        out->points[search] = (double)grid.evaluated;
        grid_free(&grid);
    }
    return true;
}

/* The target between the background's two silences. */
struct flanked {
    struct decoding background;
    struct target_decoding target;
};

static struct cell evaluate_flanked(void *context, size_t t, size_t state)
{
    struct flanked *flanked = context;
    const struct grid *background = &flanked->background.grid, *target = &flanked->target.grid;
    return state == 0 || state > target->states ? background->evaluate(background->context, t, 0)
                                                : target->evaluate(target->context, t, state - 1);
}

static bool measure_flanked(struct search_cost *out, struct flanked *flanked, struct error *err)
{
    const size_t states = flanked->target.grid.states;
    struct timing timings[MAX_LINKS];
    timings[0] = timings[states + 1] = flanked->background.timings[0];
    memcpy(timings + 1, flanked->target.timings, states * sizeof *timings);
    const struct grid grid = {.states = states + 2,
                              .frames = flanked->target.grid.frames,
                              .evaluate = evaluate_flanked,
                              .context = flanked};
    return measure(out, target_search, &grid, timings, err);
}

/* The paper evaluates Gaussians on every frame, so here none counts as too quiet. */
static bool measure_costs(struct search_cost costs[SUBJECTS], const struct phrase *judged,
                          struct utterance utterance, struct error *err)
{
    const size_t frames = utterance.frames.count;
    bool *all = malloc(frames * sizeof *all);
    if (!all)
        return FAIL_MEMORY(err);
    utterance.loud = memset(all, true, frames * sizeof *all);
    struct flanked whole = {.background =
                                decoding_of(judged->models->phones, judged->print, utterance)};
    struct decoding *background = &whole.background;
    background->normaliser = judged->alignment.decoding.normaliser;
    const bool ok = measure(&costs[SUBJECT_TARGET], target_search, &judged->target.grid,
                            judged->target.timings, err) &&
                    decoding_start(background, frames, err) &&
                    target_decoding_start(&whole.target, &judged->print->target,
                                          &judged->models->spread, background, err) &&
                    measure_flanked(&costs[SUBJECT_WITH_SILENCE], &whole, err) &&
                    measure(&costs[SUBJECT_BACKGROUND], search_path, &background->grid,
                            background->timings, err);
    target_decoding_free(&whole.target);
    decoding_free(background);
    free(all);
    return ok;
}

static void vary_target_search(struct paper_trial *out, struct phrase *judged)
{
    for (enum search search = 0; search < (enum search)SEARCHES; search++) {
        target_search(judged->target.ends, &judged->target.grid, search, judged->target.timings);
        out->scores[SCOPE_TARGET][search] = likelihoods_of(judged);
        out->first_end[search] = judged->target.ends[0];
    }
}

static bool run_system(struct paper_trial *out, const struct phrase *blank, enum search search,
                       struct utterance utterance, struct error *err)
{
    struct phrase phrase = *blank;
    struct evidence evidence;
    phrase.search = search;
    bool ok = phrase_judge(&evidence, &phrase, utterance, err);
    if (ok)
        out->scores[SCOPE_EVERYWHERE][search] = likelihoods_of(&phrase);
    if (ok && search == SEARCH_VITERBI) {
        vary_target_search(out, &phrase);
        ok = !out->costed || measure_costs(out->costs, &phrase, utterance, err);
    }
    phrase_free(&phrase);
    return ok;
}

bool paper_trial_run(struct paper_trial *out, const struct phrase *blank, struct samples audio,
                     bool with_costs, struct error *err)
{
    struct hearing hearing;
    bool ok = hearing_of_recording(&hearing, blank->models->phones->kind, audio, err);
    const bool enough = ok && hearing.levels.loud >= LEAST_SPEECH &&
                        hearing.frames.count >= blank->print->chain.length;
    *out = (struct paper_trial){.scored = enough, .costed = enough && with_costs};
    for (enum search search = 0; ok && enough && search < (enum search)SEARCHES; search++)
        ok = run_system(out, blank, search, hearing_utterance(&hearing), err);
    hearing_free(&hearing);
    return ok;
}
