#include "engine/phone_file.h"

#include "engine/pack.h"

enum { STEPS = 256 }; /* means and log variances are 16-bit, with this many steps to one */

static int16_t quantise(float value)
{
    return (int16_t)lrintf(fmaxf(fminf(value * STEPS, INT16_MAX), INT16_MIN));
}

void phone_set_write(const struct phone_set *set, FILE *stream)
{
    fputs("vivp", stream);
    fputc((int)set->kind, stream);
    PACK(stream, set->duration);
    for (size_t s = 0; s < STATES; s++) {
        for (size_t k = 0; k < MIXTURE; k++) {
            const struct gaussian *g = &set->gaussians[s].at[k];
            PACK(stream, g->weight);
            for (size_t d = 0; d < set->dimensions; d++) {
                const int16_t pair[] = {quantise(g->mean[d]), quantise(logf(g->variance[d]))};
                PACK(stream, pair);
            }
        }
    }
}

static void read_gaussian(struct gaussian *g, struct reader *reader, size_t dimensions)
{
    unpack_floats(reader, &g->weight, 1);
    for (size_t d = 0; d < dimensions; d++) {
        int16_t pair[2];
        UNPACK(reader, pair);
        g->mean[d] = (float)pair[0] / STEPS;
        g->variance[d] = expf(fmaxf(fminf((float)pair[1] / STEPS, 20), -20));
    }
}

bool phone_set_read(struct phone_set **out, struct bytes file, struct error *err)
{
    struct reader reader = {file, false};
    uint8_t kind;
    unpack_tag(&reader, "vivp");
    UNPACK(&reader, kind);
    reader.failed |= kind > CEPSTRA_LPC;
    if (!phone_set_new(out, kind == CEPSTRA_LPC ? CEPSTRA_LPC : CEPSTRA_MEL, err))
        return false;
    struct phone_set *set = *out;
    unpack_floats(&reader, set->duration, STATES);
    for (size_t s = 0; s < STATES; s++)
        for (size_t k = 0; k < MIXTURE; k++)
            read_gaussian(&set->gaussians[s].at[k], &reader, set->dimensions);
    phone_set_compile(set);
    return unpack_end(&reader, "phone models", err);
}
