/* G.711 by table. Any thread may call. */
#ifndef CODECS_G711_H
#define CODECS_G711_H

#include <stdint.h>

/* Each gives the 256 samples that the codes stand for. */
const int16_t *g711_ulaw_table(void);
const int16_t *g711_alaw_table(void);

#endif
