/* viv.v1.Operations/GetStatus. */
#include "daemon/monitor.h"
#include "daemon/rpc.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <math.h>

enum { MAX_FIGURES = 64 + REASONS };

struct figures {
    Viv__V1__Figure items[MAX_FIGURES], *pointers[MAX_FIGURES];
    size_t count;
};

static void add(struct figures *figures, const char *name, const char *part, const json_t *value)
{
    if (figures->count == MAX_FIGURES)
        return;
    Viv__V1__Figure *figure = &figures->items[figures->count];
    viv__v1__figure__init(figure);
    figure->name = (char *)name;
    figure->part = (char *)part;
    figure->value = json_is_number(value) ? json_number_value(value) : NAN;
    figures->pointers[figures->count++] = figure;
}

static bool get_status(struct rpc *rpc, struct error *err)
{
    struct reading reading;
    monitor_read(rpc->daemon->monitor, &reading);
    json_t *all = reading_figures(&reading, rpc->daemon), *whole, *value;
    if (!all)
        return FAIL_MEMORY(err);
    struct figures figures = {.count = 0};
    const char *name, *part;
    json_object_foreach(all, name, whole)
    {
        if (!json_is_object(whole))
            add(&figures, name, "", whole);
        json_object_foreach(whole, part, value) add(&figures, name, part, value);
    }
    Viv__V1__Status reply = VIV__V1__STATUS__INIT;
    reply.state = (char *)reading_state(&reading);
    reply.n_figures = figures.count;
    reply.figures = figures.pointers;
    rpc_send(rpc, &reply.base);
    rpc_finish(rpc, NULL);
    json_decref(all);
    return true;
}

const struct method status_methods[] = {
    {"GetStatus", &viv__v1__empty__descriptor, MAY_OBSERVE, .proceed = get_status},
    {0},
};
