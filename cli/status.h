/* What `viv status` and `viv top` show. */
#ifndef CLI_STATUS_H
#define CLI_STATUS_H

#include "cli/client.h"

#include <jansson.h>

/* The caller releases it. Unless the token is the operator's, it has the settings and no "state".
 */
bool status_fetch(json_t **out, struct client *client, struct error *err);

#endif
