/* A request's target, such as "verify?speaker=ann%20lee", in FastAGI and WebSocket alike. */
#ifndef CHANNELS_QUERY_H
#define CHANNELS_QUERY_H

#include "base/error.h"

#include <event2/keyvalq_struct.h>

/* It may not be moved once parsed. */
struct query {
    const char *name; /* the path's last part, within `target` */
    struct evkeyvalq values;
};

/* Cuts `target` up. Clear the query whether or not this succeeds; a zeroed one may be cleared. */
bool query_parse(struct query *out, char *target, struct error *err);
void query_clear(struct query *query);

/* Keys are in any letter case. An absent one gives "". */
const char *query_get(const struct query *query, const char *key);

#endif
