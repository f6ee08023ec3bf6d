/* Where the daemon is, and the token for it, from --state, --server and --token-file.
 * The token never leaves this machine in plain text. */
#ifndef CLI_ENDPOINT_H
#define CLI_ENDPOINT_H

#include "base/tls.h"
#include "cli/cli.h"

struct endpoint {
    char address[280]; /* HOST:PORT */
    char token[256];
};

bool endpoint_find(struct endpoint *out, const struct cli *cli, struct error *err);

/* Gives a connection that never blocks. Close it also after a failure. */
bool endpoint_connect(struct conduit *out, const struct endpoint *endpoint, const struct cli *cli,
                      struct error *err);

#endif
