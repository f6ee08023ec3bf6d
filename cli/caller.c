/* One thread's callers. Each has its own millisecond within the packet time, so that the load is
 * as even as a switch's, and a round visits only those whose packet is due. */
#include "cli/caller.h"

#include "base/clock.h"
#include "base/pool.h"
#include "base/random.h"

#include <event2/util.h>
#include <stdlib.h>

enum {
    US_PER_MS = 1000,
    LATE_MS = 20,
    REDIAL_MS = 1000,    /* after an error, or a refusal with no hint */
    PATIENCE_MS = 90000, /* for a verdict, once all is said */
    REMEMBERED = 64,     /* packets whose time of sending is kept */
};

struct seat {
    struct caller caller;
    int64_t since_ms; /* when it dialled, or when it may */
    int64_t spoke_ms; /* when its first packet was due */
    bool has_news;
    struct seat *next_with_news;
    uint32_t lateness_us[REMEMBERED];
};

struct shift {
    struct floor floor;
    const struct shift_plan *plan;
    struct tally *tally;
    struct seat *seats, *with_news;
    size_t in_progress;
    uint64_t random;
    int64_t start_ns, round_ms;
};

static int64_t elapsed_us(const struct shift *shift)
{
    return (clock_monotonic_ns() - shift->start_ns) / 1000;
}

bool peer_parse(struct peer *out, const char *text, struct error *err)
{
    int size = sizeof out->address;
    if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&out->address, &size) != 0)
        return FAIL(err, ERROR_INTERNAL, "the daemon named \"%.80s\" as an address", text);
    out->size = (socklen_t)size;
    return true;
}

static void on_news(void *context)
{
    struct seat *seat = context;
    struct shift *shift = OWNER(seat->caller.floor, struct shift, floor);
    if (seat->has_news)
        return;
    seat->has_news = true;
    seat->next_with_news = shift->with_news;
    shift->with_news = seat;
}

bool caller_ask(struct caller *caller, const char *method, const ProtobufCMessage *message,
                enum request_kind kind, const ProtobufCMessageDescriptor *type, struct error *err)
{
    struct request *earlier = caller->request; /* `message` may point into its reply */
    const bool ok =
        request_start(&caller->request, caller->floor->client, method, message, kind, err);
    request_free(earlier);
    if (ok)
        request_watch(caller->request, on_news, OWNER(caller, struct seat, caller));
    caller->type = type;
    return ok;
}

Viv__V1__Order caller_order(const struct caller *caller, Viv__V1__Order__Claim *claim)
{
    viv__v1__order__claim__init(claim);
    claim->speaker = (char *)caller->speech->speaker;
    claim->trial = caller->speech->trial.mode ? (Viv__V1__Trial *)&caller->speech->trial : NULL;
    Viv__V1__Order order = VIV__V1__ORDER__INIT;
    order.order_case = VIV__V1__ORDER__ORDER_VERIFY;
    order.verify = claim;
    return order;
}

static void hang_up(struct shift *shift, struct seat *seat, int64_t pause_ms)
{
    struct caller *caller = &seat->caller;
    if (shift->floor.generator->carrier->hang_up)
        shift->floor.generator->carrier->hang_up(caller);
    request_free(caller->request);
    *caller = (struct caller){.floor = &shift->floor, .socket = -1};
    seat->since_ms = shift->round_ms + pause_ms;
    shift->in_progress--;
}

/* Counts a call's failure. False means that every other call would fail the same way. */
static bool give_up(struct shift *shift, struct seat *seat, const struct error *err)
{
    struct tally *tally = shift->tally;
    if (err->code == ERROR_EXHAUSTED)
        tally->refused++;
    else if (!tally->errors++)
        tally->first_error = *err;
    hang_up(shift, seat, error_retry_ms(err) ? error_retry_ms(err) : REDIAL_MS);
    return err->code != ERROR_PRECONDITION && err->code != ERROR_UNAUTHENTICATED &&
           err->code != ERROR_DENIED;
}

static bool count_outcome(struct shift *shift, const struct seat *seat,
                          const Viv__V1__Outcome *outcome, struct error *err)
{
    const unsigned packet_ms = shift->floor.generator->packet_ms;
    const size_t sent = seat->caller.sent;
    if (!sent)
        return FAIL(err, ERROR_DEADLINE, "a call was judged before its first packet");
    /* Where packets were so late that the daemon counted silence, it needed all that came. */
    size_t needed = outcome->audio_ms ? (outcome->audio_ms - 1) / packet_ms : 0;
    needed = needed < sent ? needed : sent - 1;
    int64_t sent_us = (seat->spoke_ms + (int64_t)needed * packet_ms) * US_PER_MS;
    if (sent - needed <= REMEMBERED)
        sent_us += seat->lateness_us[needed % REMEMBERED];
    const float latency_ms = (float)(elapsed_us(shift) - sent_us) / US_PER_MS;
    shift->tally->accepted += outcome->verdict == VIV__V1__VERDICT__ACCEPT;
    shift->tally->audio_ms += outcome->audio_ms;
    return buffer_append(&shift->tally->latencies, &latency_ms, sizeof latency_ms) ||
           FAIL_MEMORY(err);
}

static bool read_replies(struct shift *shift, struct seat *seat, struct error *err)
{
    const struct carrier *carrier = shift->floor.generator->carrier;
    struct caller *caller = &seat->caller;
    while (caller->request) {
        const void *reply = NULL;
        if (!request_next(&reply, caller->request, caller->type, err))
            return false;
        if (!reply)
            break;
        const Viv__V1__Event *event = caller->type == &viv__v1__event__descriptor ? reply : NULL;
        if (event && event->event_case == VIV__V1__EVENT__EVENT_OUTCOME) {
            if (!count_outcome(shift, seat, event->outcome, err))
                return false;
            hang_up(shift, seat, 0);
        } else if (carrier->answer && !carrier->answer(caller, reply, err)) {
            return false;
        }
    }
    return true;
}

static bool listen_for(struct shift *shift, int timeout_ms, struct error *err)
{
    if (!client_move(shift->floor.client, timeout_ms, err))
        return false;
    for (struct seat *seat; (seat = shift->with_news);) {
        shift->with_news = seat->next_with_news;
        seat->has_news = false;
        if (!read_replies(shift, seat, err) && !give_up(shift, seat, err))
            return false;
    }
    return true;
}

static bool speak(struct shift *shift, struct seat *seat, uint32_t lateness_us, struct error *err)
{
    struct caller *caller = &seat->caller;
    const struct speech *speech = caller->speech;
    const bool loops = shift->floor.generator->trials.mode == MODE_FREE;
    const size_t *start =
        speech->starts +
        (loops || caller->sent < speech->count ? caller->sent % speech->count : speech->count - 1);
    if (!caller->sent)
        seat->spoke_ms = shift->round_ms;
    if (!shift->floor.generator->carrier->send(
            caller, (struct bytes){speech->packets.data + start[0], start[1] - start[0]}, err))
        return false;
    seat->lateness_us[caller->sent++ % REMEMBERED] = lateness_us;
    shift->tally->packets++;
    shift->tally->late_packets += lateness_us > LATE_MS * US_PER_MS;
    return true;
}

static bool visit(struct shift *shift, struct seat *seat, uint32_t lateness_us, struct error *err)
{
    const struct generator *generator = shift->floor.generator;
    struct caller *caller = &seat->caller;
    if (caller->speech) {
        const int64_t length_ms = (int64_t)caller->speech->count * generator->packet_ms;
        if (shift->round_ms > seat->since_ms + length_ms + PATIENCE_MS)
            return FAIL(err, ERROR_DEADLINE, "a call had no verdict %d s after its end",
                        PATIENCE_MS / 1000);
        return !caller->speaking || speak(shift, seat, lateness_us, err);
    }
    if (shift->round_ms < seat->since_ms || shift->round_ms >= shift->plan->length_ms)
        return true;
    caller->speech = &generator->speeches[random_next(&shift->random) % generator->speech_count];
    seat->since_ms = shift->round_ms;
    shift->in_progress++;
    return generator->carrier->dial(caller, err);
}

static bool run_round(struct shift *shift, uint32_t lateness_us, struct error *err)
{
    const struct generator *generator = shift->floor.generator;
    for (size_t i = (size_t)shift->round_ms % generator->packet_ms; i < shift->plan->calls;
         i += generator->packet_ms)
        if (!visit(shift, &shift->seats[i], lateness_us, err) &&
            !give_up(shift, &shift->seats[i], err))
            return false;
    if (generator->carrier->flush)
        generator->carrier->flush(&shift->floor);
    if (++shift->round_ms == shift->plan->length_ms && shift->plan->at_peak)
        shift->plan->at_peak(shift->plan->context);
    return true;
}

static bool run_rounds(struct shift *shift, struct error *err)
{
    shift->start_ns = clock_monotonic_ns();
    while (shift->round_ms < shift->plan->length_ms || shift->in_progress) {
        const int64_t lateness_us = elapsed_us(shift) - shift->round_ms * US_PER_MS;
        if ((lateness_us >= 0 && !run_round(shift, (uint32_t)lateness_us, err)) ||
            !listen_for(shift, lateness_us < US_PER_MS, err))
            return false;
    }
    return true;
}

bool floor_run(struct tally *out, const struct generator *generator, const struct shift_plan *plan,
               struct error *err)
{
    const struct carrier *carrier = generator->carrier;
    struct shift shift = {.floor.generator = generator,
                          .plan = plan,
                          .tally = out,
                          .seats = calloc(plan->calls, sizeof *shift.seats),
                          .random = plan->seed};
    if (!shift.seats)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < plan->calls; i++)
        shift.seats[i] = (struct seat){.caller = {.floor = &shift.floor, .socket = -1},
                                       .since_ms = plan->ramp_ms * (int64_t)i / plan->calls};
    bool ok = client_open(&shift.floor.client, generator->cli, err);
    if (ok)
        client_use_token(shift.floor.client, generator->tenant->token);
    ok = ok && (!carrier->open || carrier->open(&shift.floor, err)) && run_rounds(&shift, err);
    for (size_t i = 0; i < plan->calls; i++)
        if (shift.seats[i].caller.speech)
            hang_up(&shift, &shift.seats[i], 0);
    if (carrier->close)
        carrier->close(&shift.floor);
    client_free(shift.floor.client);
    free(shift.seats);
    return ok;
}
