/* Where the daemon is, and the token for it, from --state, --server and --token-file. */
#ifndef CLI_ENDPOINT_H
#define CLI_ENDPOINT_H

#include "cli/cli.h"

struct endpoint {
    char address[280]; /* HOST:PORT */
    char token[256];
};

bool endpoint_find(struct endpoint *out, const struct cli *cli, struct error *err);

/* Gives a connected socket, which the caller closes. */
bool endpoint_connect(int *out, const struct endpoint *endpoint, struct error *err);

#endif
