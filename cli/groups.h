/* What the commands about groups share. */
#ifndef CLI_GROUPS_H
#define CLI_GROUPS_H

#include "cli/client.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <jansson.h>

/* Adds a speaker to a group, which is made if it is new. */
bool group_join(struct client *client, const char *group, const char *speaker, struct error *err);

json_t *candidates_json(Viv__V1__Candidate *const *candidates, size_t count);

/* What watch lists had to say of a verification: as an object, or on standard output. */
json_t *watch_json(const Viv__V1__WatchReport *report);
void watch_print(const Viv__V1__WatchReport *report);

#endif
