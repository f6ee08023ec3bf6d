/* viv.v1.Operations. */
#include "base/clock.h"
#include "base/process.h"
#include "daemon/bearers.h"
#include "daemon/listener.h"
#include "daemon/rpc_values.h"
#include "daemon/tickets.h"
#include "store/removal.h"
#include <config.h>

#include <stdlib.h>
#include <string.h>

static char *address_text(char text[ADDRESS_TEXT_SIZE], const union address *address)
{
    *text = '\0';
    if (address_is_set(address))
        address_format(text, address);
    return text;
}

static void write_usage(Viv__V1__Capacity *reply, const struct daemon *daemon)
{
    reply->channels_in_use = daemon->admission.channels;
    for (unsigned i = 0; i < daemon->loop_count; i++)
        reply->calls_served += counter_sum(daemon->tallies[i].served, TRANSPORTS);
    reply->calls_refused = admission_refusals(&daemon->admission);
    reply->cpu_seconds = (double)clock_cpu_ns() / 1e9;
    reply->resident_bytes = process_resident_bytes();
}

static bool get_capacity(struct rpc *rpc, struct error *err)
{
    (void)err;
    static const char *const searches[] = {[SEARCH_SEQUENTIAL] = "sequential",
                                           [SEARCH_VITERBI] = "viterbi",
                                           [SEARCH_PAPER] = "paper",
                                           [SEARCH_BEAM] = "beam"};
    struct daemon *daemon = rpc->daemon;
    Viv__V1__Capacity reply = VIV__V1__CAPACITY__INIT;
    if (daemon_may(&rpc->grant, MAY_OBSERVE))
        write_usage(&reply, daemon);
    reply.channel_limit = daemon->config->max_channels;
    reply.workers = daemon->worker_count;
    reply.uptime_seconds = (clock_monotonic_ms() - daemon->started_ms) / 1000;
    reply.version = PACKAGE_VERSION;
    reply.model_id = (char *)models_id(daemon->models);
    reply.decoder = (char *)searches[daemon->policy->search];
    reply.false_accept_rate = daemon->policy->false_accept_rate;
    char texts[3][ADDRESS_TEXT_SIZE];
    reply.audiosocket_address = address_text(texts[0], &daemon->config->audiosocket_listen);
    reply.fastagi_address = address_text(texts[1], &daemon->config->fastagi_listen);
    reply.websocket_address = address_text(texts[2], &daemon->config->websocket_listen);
    rpc_send(rpc, &reply.base);
    rpc_finish(rpc, NULL);
    return true;
}

/* ---- Scratch tenants ---- */

/* It is made with the tenant, so that nothing can fail at the end, and may outlive the call. */
struct erasure {
    struct job job;
    struct store *store;
    struct rpc *waiter; /* or NULL */
    bool begun;
    char tenant[STORE_NAME_SIZE];
};

struct scratch {
    struct erasure *erasure;
    char token[STORE_TOKEN_SIZE];
    struct listener *audiosocket, *websocket;
};

static bool make_scratch(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__ScratchTenantRequest *request = rpc->request;
    struct scratch *scratch = rpc->state;
    if (request->load && !daemon_authorise(&rpc->grant, MAY_OPERATE, err))
        return FAIL_WITHIN(err, "a load test");
    struct erasure *erasure = calloc(1, sizeof *erasure);
    if (!erasure)
        return FAIL_MEMORY(err);
    if (!scratch_tenant_name(erasure->tenant, request->decoder, request->load, err) ||
        !store_add_tenant(tx, erasure->tenant, true, err) ||
        !store_add_token(tx, erasure->tenant, ROLE_ENROL, scratch->token, err) ||
        !rpc_audit(rpc, tx, "open_scratch", NULL, erasure->tenant, err)) {
        free(erasure);
        return false;
    }
    scratch->erasure = erasure;
    return true;
}

static bool listen_on_loopback(struct listener **out, char text[ADDRESS_TEXT_SIZE],
                               const struct rpc *rpc, const struct protocol *protocol,
                               struct error *err)
{
    union address address;
    const struct port_plan plan = {.protocol = protocol, .address = &address};
    return address_parse(&address, "127.0.0.1", err) &&
           listener_new(out, rpc->daemon, loop_base(rpc->loop), &plan, err) &&
           address_text(text, &address);
}

static bool announce_scratch(struct rpc *rpc, struct error *err)
{
    const Viv__V1__ScratchTenantRequest *request = rpc->request;
    struct scratch *scratch = rpc->state;
    Viv__V1__Token reply = VIV__V1__TOKEN__INIT;
    reply.token = scratch->token;
    reply.tenant = scratch->erasure->tenant;
    reply.role = VIV__V1__ROLE__ENROL;
    char audiosocket[ADDRESS_TEXT_SIZE] = "", websocket[ADDRESS_TEXT_SIZE] = "";
    if (request->load && request->loopback_ports &&
        (!listen_on_loopback(&scratch->audiosocket, audiosocket, rpc, &audiosocket_protocol, err) ||
         !listen_on_loopback(&scratch->websocket, websocket, rpc, &websocket_protocol, err)))
        return false;
    reply.audiosocket_address = audiosocket;
    reply.websocket_address = websocket;
    rpc_send(rpc, &reply.base);
    return true;
}

static bool close_tenant(struct store_tx *tx, void *tenant, struct error *err)
{
    return store_close_tenant(tx, tenant, err);
}

static bool empty(struct job *job, struct error *err)
{
    struct erasure *erasure = OWNER(job, struct erasure, job);
    return store_write_wait(erasure->store, close_tenant, erasure->tenant, err) &&
           store_empty_tenant(erasure->store, erasure->tenant, err);
}

static bool erase(struct job *job, struct store_tx *tx, struct error *err)
{
    return store_erase_tenant(tx, OWNER(job, struct erasure, job)->tenant, err);
}

static void on_erased(struct job *job, const struct error *err)
{
    struct erasure *erasure = OWNER(job, struct erasure, job);
    if (err)
        log_warning("%s stays until later: %s", erasure->tenant, err->message);
    if (erasure->waiter)
        rpc_finish(erasure->waiter, err);
    free(erasure);
}

static void remove_scratch(struct rpc *rpc, struct rpc *waiter)
{
    struct erasure *erasure = ((struct scratch *)rpc->state)->erasure;
    if (!erasure)
        return;
    erasure->waiter = waiter;
    if (erasure->begun)
        return;
    erasure->begun = true;
    bearers_doubt(rpc->daemon);
    erasure->store = rpc->daemon->crew.store;
    erasure->job = (struct job){.work = empty, .commit = erase, .done = on_erased};
    loop_submit(rpc->loop, &erasure->job);
}

static void end_scratch(struct rpc *rpc)
{
    remove_scratch(rpc, rpc);
}

static void release_scratch(struct rpc *rpc)
{
    const struct scratch *scratch = rpc->state;
    listener_free(scratch->audiosocket);
    listener_free(scratch->websocket);
    remove_scratch(rpc, NULL);
}

const struct method operation_methods[] = {
    {"GetCapacity", &viv__v1__empty__descriptor, MAY_WATCH, .proceed = get_capacity},
    {"OpenScratchTenant", &viv__v1__scratch_tenant_request__descriptor, MAY_ADMINISTER,
     .state_size = sizeof(struct scratch), .commit = make_scratch, .proceed = announce_scratch,
     .end = end_scratch, .drain = rpc_give_up, .release = release_scratch},
    {0},
};
