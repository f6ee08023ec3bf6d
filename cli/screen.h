/* A full-screen view on the terminal, which is put back as it was even after a fatal signal. Where
 * the output is no terminal, frames simply follow each other. Main thread only. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include <stdbool.h>

void screen_open(void);
void screen_close(void);

/* Shows as much of the lines as fits. */
void screen_show(const char *frame);

/* False if the user asks to leave meanwhile. */
bool screen_wait(int ms);

#endif
