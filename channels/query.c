#include "channels/query.h"

#include <event2/http.h>
#include <string.h>

bool query_parse(struct query *out, char *target, struct error *err)
{
    const char *path = strsep(&target, "?");
    const char *slash = strrchr(path, '/');
    *out = (struct query){.name = slash ? slash + 1 : path};
    if (!target)
        return true;
    if (strstr(target, "%00") || evhttp_parse_query_str(target, &out->values) != 0)
        return FAIL(err, ERROR_INVALID, "malformed parameters: write key=value&…, URI-encoded");
    /* A value that wasn't encoded could otherwise bring a key of its own. */
    for (struct evkeyval *pair = out->values.tqh_first; pair; pair = pair->next.tqe_next)
        if (query_get(out, pair->key) != pair->value)
            return FAIL(err, ERROR_INVALID, "the parameter \"%s\" is given twice", pair->key);
    return true;
}

void query_clear(struct query *query)
{
    evhttp_clear_headers(&query->values);
}

const char *query_get(const struct query *query, const char *key)
{
    const char *value = evhttp_find_header(&query->values, key);
    return value ? value : "";
}
