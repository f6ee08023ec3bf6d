/* viv.v1.Switches. */
#include "daemon/leg_rtp.h"
#include "daemon/rpc_values.h"
#include "daemon/tickets.h"

#include <stdlib.h>

enum { FIRST_DYNAMIC_TYPE = 96, LAST_DYNAMIC_TYPE = 127 };

static bool read_claim(struct order *out, const struct rpc *rpc, const Viv__V1__Order__Claim *claim,
                       struct error *err)
{
    Viv__V1__VerifyRequest request = VIV__V1__VERIFY_REQUEST__INIT;
    request.speaker = claim->speaker;
    request.false_accept_rate = claim->false_accept_rate;
    request.step = claim->step;
    request.trial = claim->trial;
    request.mode = claim->mode;
    request.follow = claim->follow;
    return rpc_read_claim(out, rpc, &request, err) &&
           (claim->trial || order_check(out, rpc->daemon, err));
}

/* On a worker. */
static bool read_order(struct order *out, const struct rpc *rpc, const Viv__V1__Order *order,
                       struct error *err)
{
    if (order && order->order_case == VIV__V1__ORDER__ORDER_VERIFY)
        return read_claim(out, rpc, order->verify, err);
    if (order && order->order_case == VIV__V1__ORDER__ORDER_IDENTIFY)
        return order_identify(out, rpc->daemon, &rpc->grant, order->identify->group,
                              order->identify->conversation, err) &&
               order_check(out, rpc->daemon, err);
    if (!order || order->order_case != VIV__V1__ORDER__ORDER_TAKE)
        return FAIL(err, ERROR_INVALID, "the order must be to verify, to identify or to take");
    if (!rpc_read_profile(out, rpc, order->take->profile, err))
        return false;
    out->finish = order->take->finish;
    return order_check(out, rpc->daemon, err);
}

static const char *step_of_order(const void *request)
{
    const Viv__V1__Order *order = request;
    return order && order->order_case == VIV__V1__ORDER__ORDER_VERIFY ? order->verify->step : "";
}

/* ---- Events ---- */

struct following {
    struct rtp_leg *leg;
    struct ticket *ticket; /* of free speech over RTP, only for its transcript to be sent to */
    struct watcher *watcher;
    struct order *order; /* until the call is open */
};

static void on_dtmf(void *rpc, char key)
{
    Viv__V1__Event event = VIV__V1__EVENT__INIT;
    event.event_case = VIV__V1__EVENT__EVENT_DTMF;
    event.dtmf = (char[]){key, '\0'};
    rpc_send(rpc, &event.base);
}

static void on_done(void *context, const struct result *result, const struct error *err)
{
    struct rpc *rpc = context;
    struct following *following = rpc->state;
    following->leg = NULL;
    following->watcher = NULL;
    if (result) {
        struct rpc_result reply;
        rpc_write_result(&reply, rpc, result);
        rpc_send(rpc, &reply.event.base);
    }
    rpc_finish(rpc, err);
}

static const struct observer observer = {on_dtmf, on_done, rpc_send_news};

static void release(struct rpc *rpc)
{
    const struct following *following = rpc->state;
    rtp_leg_abandon(following->leg);
    if (following->ticket)
        ticket_close(following->ticket, NULL,
                     &(struct error){ERROR_NOT_FOUND, "the result went to OpenRtpCall"});
    watcher_cancel(following->watcher);
    free(following->order);
}

/* ---- RTP ---- */

static const char *step_of_rtp_call(const void *request)
{
    return step_of_order(((const Viv__V1__OpenRtpCallRequest *)request)->order);
}

static bool check_rtp_call(struct rpc *rpc, struct error *err)
{
    const Viv__V1__OpenRtpCallRequest *request = rpc->request;
    struct following *following = rpc->state;
    if (!address_is_set(&rpc->daemon->config->rtp_listen) && !grant_is_load(&rpc->grant))
        return FAIL(err, ERROR_PRECONDITION, "RTP is off: the operator must set rtp_listen");
    return ((following->order = malloc(sizeof *following->order)) || FAIL_MEMORY(err)) &&
           read_order(following->order, rpc, request->order, err);
}

static bool open_for_transcript(struct rpc *rpc, struct error *err)
{
    struct following *following = rpc->state;
    struct tickets *tickets = rpc->daemon->tickets;
    char id[UUID_TEXT_SIZE];
    return following->order->print != PRINT_FREE ||
           (tickets_issue(tickets, following->order, id, err) &&
            tickets_redeem(tickets, id, &following->ticket, following->order, err));
}

static bool open_rtp_call(struct rpc *rpc, struct error *err)
{
    const Viv__V1__OpenRtpCallRequest *request = rpc->request;
    struct following *following = rpc->state;
    const unsigned dtmf_type = request->dtmf_payload_type;
    struct rtp_request call = {.order = following->order,
                               .options = {.declared = request->format, .dtmf_type = dtmf_type},
                               .observer = &observer,
                               .context = rpc};
    if (dtmf_type && (dtmf_type < FIRST_DYNAMIC_TYPE || dtmf_type > LAST_DYNAMIC_TYPE))
        return FAIL(err, ERROR_INVALID, "dtmf_payload_type must be from %d to %d",
                    FIRST_DYNAMIC_TYPE, LAST_DYNAMIC_TYPE);
    if (!address_parse(&call.sender, request->sender, err))
        return FAIL_WITHIN(err, "sender");
    union address local;
    if ((request->format && !rpc_read_format(&call.options.format, request->format, err)) ||
        !open_for_transcript(rpc, err) ||
        !rtp_leg_open(&following->leg, &local, rpc->daemon, rpc->loop, &call, err))
        return false;

    char text[ADDRESS_TEXT_SIZE];
    address_format(text, &local);
    Viv__V1__Event event = VIV__V1__EVENT__INIT;
    event.event_case = VIV__V1__EVENT__EVENT_RTP_ADDRESS;
    event.rtp_address = text;
    event.ticket = following->order->ticket;
    rpc_send(rpc, &event.base);
    free(following->order);
    following->order = NULL;
    return true;
}

/* ---- Tickets ---- */

static char *own_address(char text[ADDRESS_TEXT_SIZE], const union address *address)
{
    *text = '\0';
    if (address_is_set(address) && !address_is_wildcard(address))
        address_format(text, address);
    return text;
}

static bool create_ticket(struct rpc *rpc, struct error *err)
{
    const struct config *config = rpc->daemon->config;
    if (!address_is_set(&config->audiosocket_listen) &&
        !address_is_set(&config->websocket_listen) && !grant_is_load(&rpc->grant))
        return FAIL(err, ERROR_PRECONDITION,
                    "nothing takes tickets: the operator must set audiosocket_listen or "
                    "websocket_listen");
    struct order order;
    char id[UUID_TEXT_SIZE];
    if (!daemon_has_room(rpc->daemon, err) || !read_order(&order, rpc, rpc->request, err) ||
        !tickets_issue(rpc->daemon->tickets, &order, id, err))
        return false;
    Viv__V1__Ticket reply = VIV__V1__TICKET__INIT;
    reply.ticket = id;
    reply.expires_in_ms = config->join_ms;
    reply.prompt = order.text;
    char texts[3][ADDRESS_TEXT_SIZE];
    reply.grpc_address = own_address(texts[0], &config->listen);
    reply.audiosocket_address = own_address(texts[1], &config->audiosocket_listen);
    reply.websocket_address = own_address(texts[2], &config->websocket_listen);
    return rpc_reply(rpc, &reply.base, err);
}

static bool watch_ticket(struct rpc *rpc, struct error *err)
{
    const Viv__V1__TicketRef *request = rpc->request;
    struct following *following = rpc->state;
    return tickets_watch(&following->watcher, rpc->daemon->tickets, request->ticket, &rpc->grant,
                         rpc->loop, &observer, rpc, err);
}

static bool add_transcript(struct rpc *rpc, struct error *err)
{
    const Viv__V1__TranscriptRequest *request = rpc->request;
    return tickets_add_transcript(rpc->daemon->tickets, request->ticket, &rpc->grant,
                                  request->transcript, err);
}

const struct method switch_methods[] = {
    {"OpenRtpCall", &viv__v1__open_rtp_call_request__descriptor, MAY_VERIFY,
     .state_size = sizeof(struct following), .lane = LANE_CALLS, .step = step_of_rtp_call,
     .work = check_rtp_call, .only_a_session = true, .proceed = open_rtp_call, .release = release},
    {"CreateTicket", &viv__v1__order__descriptor, MAY_VERIFY, .lane = LANE_CALLS,
     .step = step_of_order, .work = create_ticket},
    {"WatchTicket", &viv__v1__ticket_ref__descriptor, MAY_VERIFY,
     .state_size = sizeof(struct following), .proceed = watch_ticket, .release = release},
    {"AddTranscript", &viv__v1__transcript_request__descriptor, MAY_VERIFY, .has_audio = true,
     .lane = LANE_CALLS, .work = add_transcript},
    {0},
};
