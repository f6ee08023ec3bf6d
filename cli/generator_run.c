/* One run of the generator: its floors side by side, and their figures. */
#include "base/clock.h"
#include "cli/caller.h"
#include "cli/output.h"
#include "cli/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { CALLS_PER_FLOOR = 2500, MAX_FLOORS = 128, LONGEST_RAMP_MS = 3000 };

static const double tolerated_late_percent = 1;

struct run {
    struct generator *generator;
    struct shift_plan plan; /* of all floors together */
    unsigned floors;
    struct tally tallies[MAX_FLOORS];
    struct request *peak; /* asks for the daemon's memory */
};

static bool ask_usage(struct request **out, const struct generator *generator, struct error *err)
{
    const Viv__V1__Empty empty = VIV__V1__EMPTY__INIT;
    return request_start(out, generator->admin, "Operations/GetCapacity", &empty.base,
                         REQUEST_UNARY, err);
}

static bool read_usage(Viv__V1__Capacity *out, struct request *request, struct error *err)
{
    const void *reply = NULL;
    if (!request_reply(&reply, request, &viv__v1__capacity__descriptor, err))
        return false;
    *out = *(const Viv__V1__Capacity *)reply;
    return true;
}

/* Only the numbers of `out` last. */
static bool get_usage(Viv__V1__Capacity *out, const struct generator *generator, struct error *err)
{
    struct request *request = NULL;
    const bool ok = ask_usage(&request, generator, err) && read_usage(out, request, err);
    request_free(request);
    return ok;
}

/* The floor can't wait for the reply. A failure shows when that is read. */
static void at_peak(void *context)
{
    struct run *run = context;
    struct error ignored;
    if (ask_usage(&run->peak, run->generator, &ignored))
        client_move(run->generator->admin, 0, &ignored);
}

static bool run_floor(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    struct run *run = context;
    struct shift_plan plan = run->plan;
    plan.calls = (unsigned)((plan.calls + index) / run->floors);
    plan.seed = (unsigned)index;
    plan.at_peak = index ? NULL : at_peak;
    return floor_run(&run->tallies[index], run->generator, &plan, err);
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static double percentile(const float *sorted, size_t count, size_t percent)
{
    return sorted && count ? sorted[(count * percent + 99) / 100 - 1] : NAN;
}

static bool add_up(struct load_figures *out, struct run *run, struct error *err)
{
    struct buffer *all = &run->tallies[0].latencies;
    size_t packets = 0, late = 0;
    for (const struct tally *tally = run->tallies; tally < run->tallies + run->floors; tally++) {
        if (!out->errors)
            out->first_error = tally->first_error;
        out->errors += tally->errors;
        out->accepted += tally->accepted;
        out->refused += tally->refused;
        out->audio_seconds += (double)tally->audio_ms / 1000;
        packets += tally->packets;
        late += tally->late_packets;
        if (tally > run->tallies && tally->latencies.size &&
            !buffer_append(all, tally->latencies.data, tally->latencies.size))
            return FAIL_MEMORY(err);
    }
    float *latencies = (float *)all->data;
    out->verifications = all->size / sizeof *latencies;
    if (latencies)
        qsort(latencies, out->verifications, sizeof *latencies, ascending);
    out->p50_ms = percentile(latencies, out->verifications, 50);
    out->p99_ms = percentile(latencies, out->verifications, 99);
    out->max_ms = percentile(latencies, out->verifications, 100);
    out->late_percent = packets ? 100.0 * (double)late / (double)packets : 0;
    out->behind = out->late_percent > tolerated_late_percent;
    return true;
}

/* Each floor has a connection, and so reaches one of the daemon's loops. */
static unsigned count_floors(unsigned calls, unsigned jobs)
{
    const unsigned wanted = (calls + CALLS_PER_FLOOR - 1) / CALLS_PER_FLOOR;
    const unsigned most = jobs < MAX_FLOORS ? jobs : MAX_FLOORS;
    return wanted < most ? wanted : most;
}

bool generator_run(struct load_figures *out, struct generator *generator, unsigned calls,
                   double seconds, struct error *err)
{
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return FAIL_MEMORY(err);
    const int64_t length_ms = (int64_t)ceil(1000 * seconds);
    run->generator = generator;
    run->floors = count_floors(calls, generator->cli->jobs);
    run->plan = (struct shift_plan){.calls = calls, .length_ms = length_ms, .context = run};
    run->plan.ramp_ms = length_ms / 2 < LONGEST_RAMP_MS ? length_ms / 2 : LONGEST_RAMP_MS;
    *out = (struct load_figures){.calls = calls, .seconds = seconds};

    Viv__V1__Capacity before, peak, after;
    const int64_t cpu_ns = clock_cpu_ns();
    const bool ok = get_usage(&before, generator, err) &&
                    parallel_for(run->floors, run->floors, run_floor, run, err) &&
                    (run->peak || FAIL_MEMORY(err)) && read_usage(&peak, run->peak, err) &&
                    get_usage(&after, generator, err) && add_up(out, run, err);
    if (ok) {
        out->cpu_seconds = (double)(clock_cpu_ns() - cpu_ns) / 1e9;
        out->daemon_cpu_seconds = after.cpu_seconds - before.cpu_seconds;
        out->daemon_bytes = (double)peak.resident_bytes;
    }
    request_free(run->peak);
    for (size_t i = 0; i < run->floors; i++)
        buffer_release(&run->tallies[i].latencies);
    free(run);
    return ok;
}

/* To one decimal, and null for what was not measured. */
static json_t *rounded(double value)
{
    return isfinite(value) ? json_real(round(10 * value) / 10) : json_null();
}

json_t *load_figures_json(const struct load_figures *figures)
{
    const double cpu = figures->daemon_cpu_seconds > 0 ? figures->daemon_cpu_seconds : NAN;
    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"calls", json_integer(figures->calls)},
        {"seconds", json_real(figures->seconds)},
        {"verifications", json_integer((json_int_t)figures->verifications)},
        {"audio_seconds", json_real(round(figures->audio_seconds * 10) / 10)},
        {"errors", json_integer((json_int_t)figures->errors)},
        {"refused", json_integer((json_int_t)figures->refused)},
        {"accepted_percent",
         rounded(100.0 * (double)figures->accepted / (double)figures->verifications)},
        {"p50_ms", rounded(figures->p50_ms)},
        {"p99_ms", rounded(figures->p99_ms)},
        {"max_ms", rounded(figures->max_ms)},
        {"channels_per_core", rounded(figures->audio_seconds / cpu)},
        {"daemon_cpu_s", rounded(cpu)},
        {"daemon_mb", rounded(figures->daemon_bytes > 0 ? figures->daemon_bytes / 1e6 : NAN)},
        {"generator_cpu_s", rounded(figures->cpu_seconds)},
        {"late_percent", rounded(figures->late_percent)},
        {"generator_behind", json_string(figures->behind ? "yes" : "no")},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT(fields); i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    return object;
}

void load_figures_warn(const struct load_figures *figures)
{
    if (figures->behind)
        fprintf(stderr,
                "viv: the generator fell behind: it sent %.1f%% of its packets late, so the load "
                "was uneven and the latencies include its own delays\n",
                figures->late_percent);
    if (figures->errors) {
        fputs("viv: the first error was: ", stderr);
        output_plain(stderr, figures->first_error.message);
        fputc('\n', stderr);
    }
}
