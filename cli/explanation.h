/* The page that shows how one call was judged. */
#ifndef CLI_EXPLANATION_H
#define CLI_EXPLANATION_H

#include "call/call.h"

#include <stdio.h>

/* `call` is from call_verify(), and has ended. Write errors stay on the stream. */
void explanation_write(FILE *stream, const char *title, struct call *call);

#endif
