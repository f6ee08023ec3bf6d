/* viv.v1.Verifier's Begin, and its calls with audio in their own messages: gRPC as a transport of
 * sessions. */
#include "daemon/chain.h"
#include "daemon/rpc_values.h"
#include "daemon/session.h"

struct carrier {
    struct session *session;
    bool streaming;
};

static void on_done(void *context, const struct result *result, const struct error *err)
{
    struct rpc *rpc = context;
    struct carrier *carrier = rpc->state;
    carrier->session = NULL;
    if (result) {
        struct rpc_result reply;
        rpc_write_result(&reply, rpc, result);
        rpc_send(rpc, carrier->streaming ? &reply.event.base : reply.reply);
    }
    rpc_finish(rpc, err);
}

static void on_drained(void *rpc)
{
    rpc_pause(rpc, false);
}

static bool begin(struct rpc *rpc, const struct order *order, const Viv__V1__AudioFormat *named,
                  struct error *err)
{
    static const struct transport whole = {"grpc", on_done, .drained = on_drained,
                                           .recorded = true};
    static const struct transport live = {"grpc", on_done, .drained = on_drained,
                                          .news = rpc_send_news};
    struct carrier *carrier = rpc->state;
    struct audio_format format;
    if (!rpc_read_format(&format, named, err) ||
        !session_open(&carrier->session, rpc->daemon, rpc->loop, order,
                      carrier->streaming ? &live : &whole, rpc, err))
        return false;
    session_begin(carrier->session, format);
    return true;
}

static void feed(struct rpc *rpc, const char *transcript, const ProtobufCBinaryData *audio,
                 size_t count)
{
    const struct carrier *carrier = rpc->state;
    session_transcript(carrier->session, transcript);
    for (size_t i = 0; i < count; i++)
        session_audio(carrier->session, audio[i].data, audio[i].len);
    if (!carrier->streaming)
        session_end(carrier->session);
    else if (session_is_full(carrier->session))
        rpc_pause(rpc, true);
}

static bool verify(struct rpc *rpc, struct error *err)
{
    const Viv__V1__VerifyRequest *request = rpc->request;
    const struct carrier *carrier = rpc->state;
    struct order order;
    if (!carrier->session &&
        (!rpc_read_claim(&order, rpc, request, err) || !begin(rpc, &order, request->format, err)))
        return false;
    feed(rpc, request->transcript, request->audio, request->n_audio);
    return true;
}

static bool take(struct rpc *rpc, struct error *err)
{
    const Viv__V1__TakeRequest *request = rpc->request;
    const struct carrier *carrier = rpc->state;
    if (!carrier->session) {
        struct order order;
        if (!rpc_read_profile(&order, rpc, request->profile, err))
            return false;
        order.finish = request->finish;
        if (!begin(rpc, &order, request->format, err))
            return false;
    }
    feed(rpc, request->transcript, request->audio, request->n_audio);
    return true;
}

static bool identify(struct rpc *rpc, struct error *err)
{
    const Viv__V1__IdentifyRequest *request = rpc->request;
    const struct carrier *carrier = rpc->state;
    const bool patient = request->conversation || !carrier->streaming;
    struct order order;
    if (!carrier->session &&
        (!order_identify(&order, rpc->daemon, &rpc->grant, request->group, patient, err) ||
         !begin(rpc, &order, request->format, err)))
        return false;
    feed(rpc, "", request->audio, request->n_audio);
    return true;
}

static bool stream_identify(struct rpc *rpc, struct error *err)
{
    ((struct carrier *)rpc->state)->streaming = true;
    return identify(rpc, err);
}

static bool stream_verify(struct rpc *rpc, struct error *err)
{
    ((struct carrier *)rpc->state)->streaming = true;
    return verify(rpc, err);
}

static bool stream_take(struct rpc *rpc, struct error *err)
{
    ((struct carrier *)rpc->state)->streaming = true;
    return take(rpc, err);
}

static void end(struct rpc *rpc)
{
    session_end(((struct carrier *)rpc->state)->session);
}

static void release(struct rpc *rpc)
{
    session_abandon(((struct carrier *)rpc->state)->session);
}

static const char *step_of(const void *request)
{
    return ((const Viv__V1__VerifyRequest *)request)->step;
}

static bool name_speaker(struct rpc *rpc, struct error *err)
{
    (void)err;
    rpc_concern(rpc, ((const Viv__V1__BeginRequest *)rpc->request)->speaker);
    return true;
}

static bool first_step(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__BeginRequest *request = rpc->request;
    struct order order;
    struct pending pending;
    enum ask ask;
    if (!order_init(&order, rpc->daemon, &mode_verify, &rpc->grant, request->speaker, err) ||
        !order_set_rate(&order, request->false_accept_rate, err) ||
        !rpc_read_ask(&ask, request->mode, err) ||
        !chain_begin(&pending, &order, ask, rpc->daemon, tx, err) ||
        !chain_issue(&pending, &order, rpc->daemon, tx, err))
        return false;
    Viv__V1__Step reply;
    rpc_write_step(&reply, &pending.step);
    return rpc_reply(rpc, &reply.base, err);
}

#define CARRIER                                                                                    \
    .has_audio = true, .only_a_session = true, .state_size = sizeof(struct carrier),               \
    .release = release

const struct method verifier_methods[] = {
    {"Begin", &viv__v1__begin_request__descriptor, MAY_VERIFY, .lane = LANE_CALLS,
     .work = name_speaker, .commit = first_step},
    {"Verify", &viv__v1__verify_request__descriptor, MAY_VERIFY, CARRIER, .step = step_of,
     .proceed = verify},
    {"StreamVerify", &viv__v1__verify_request__descriptor, MAY_VERIFY, CARRIER, .step = step_of,
     .proceed = stream_verify, .message = stream_verify, .end = end},
    {"Identify", &viv__v1__identify_request__descriptor, MAY_VERIFY, CARRIER, .proceed = identify},
    {"StreamIdentify", &viv__v1__identify_request__descriptor, MAY_VERIFY, CARRIER,
     .message = stream_identify, .end = end},
    {"AddTake", &viv__v1__take_request__descriptor, MAY_ENROL, CARRIER, .proceed = take},
    {"StreamTake", &viv__v1__take_request__descriptor, MAY_ENROL, CARRIER, .message = stream_take,
     .end = end},
    {0},
};
