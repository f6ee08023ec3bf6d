#include "codecs/g711.h"

#include <pthread.h>
#include <spandsp.h>

static int16_t ulaw[256], alaw[256];
static pthread_once_t filled = PTHREAD_ONCE_INIT;

static void fill(void)
{
    for (int code = 0; code < 256; code++) {
        ulaw[code] = ulaw_to_linear((uint8_t)code);
        alaw[code] = alaw_to_linear((uint8_t)code);
    }
}

const int16_t *g711_ulaw_table(void)
{
    pthread_once(&filled, fill);
    return ulaw;
}

const int16_t *g711_alaw_table(void)
{
    pthread_once(&filled, fill);
    return alaw;
}
