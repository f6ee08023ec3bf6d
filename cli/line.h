/* An audio file as the payloads of a call, over a line that may have a codec and lose packets.
 * Any thread may call. */
#ifndef CLI_LINE_H
#define CLI_LINE_H

#include "cli/cli.h"
#include "codecs/decoder.h"
#include "codecs/file.h"

enum {
    LINE_PACKET_SAMPLES = 20 * SAMPLES_PER_MS,
    LINE_TALK_SECONDS =
        60, /* free speech that is longer may hold a pause that would end its call */
    LINE_MAX_SECONDS = 240, /* the rest of a file is left out: a verdict comes long before */
};

struct line {
    enum side side;
    enum encoding encoding; /* PCM16, ULAW, ALAW or OPUS */
    unsigned bitrate;       /* for Opus, in bits a second */
    double loss;            /* the share of packets lost, each on its own */
    uint64_t seed;
    unsigned packet_ms;    /* if set, all packets are this long, and the last is silence */
    unsigned talk_seconds; /* if set, a long file loses its pauses, and is then cut here */
    bool whole;            /* a file that is too long is refused, not cut */
};

struct payloads {
    struct audio_format format;
    struct bytes *items; /* a lost packet has no data */
    size_t count;
    uint8_t *memory;
};

/* The --side option, and its value as a line of plain PCM. */
struct flag line_side_flag(const char **side);
bool line_plain(struct line *out, struct cli *cli, const char *side, struct error *err);

/* Which packets are lost depends on the seed and the samples alone.
 * Release `out` with payloads_free(), also after a failure. */
bool line_send_file(struct payloads *out, const struct line *line, const char *path,
                    struct error *err);
void payloads_free(struct payloads *payloads);

/* Decodes payloads of which none was lost. The caller frees `out->data`, also after a failure. */
bool payloads_decode(struct samples *out, const struct payloads *payloads, struct error *err);

#endif
