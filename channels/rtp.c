#include "channels/rtp.h"

#include <opus.h>
#include <stdlib.h>

enum { PCMU = 0, PCMA = 8, G722 = 9, L16_STEREO = 10, L16_MONO = 11, NOISE = 13, OLD_NOISE = 19 };
enum { USUAL_DTMF = 101, FIRST_DYNAMIC = 96, FIRST_RTCP = 64, DTMF_SIZE = 4, OPUS_CLOCK = 48000 };

enum {
    WINDOW = 32,        /* packets that may wait; a power of two */
    MAX_DROPOUT = 3000, /* RFC 3550, A.1: a jump further ahead or behind is a stray or a restart */
    MAX_MISORDER = 100,
    MAX_GAP_SECONDS = 10, /* a longer jump in the timestamps is a new origin, not a pause */
    STRAGGLER_MS = 500,   /* how long a replaced source is ignored */
};

struct packet {
    enum { AUDIO, DTMF, FILLER } kind;
    uint8_t type;
    uint16_t sequence;
    uint32_t timestamp, source;
    uint32_t duration; /* in ticks of the RTP clock */
    const uint8_t *payload;
    size_t size;
};

struct slot {
    bool full;
    struct packet packet;
    int64_t arrived_ms;
    struct bytes buffer; /* kept from packet to packet */
};

struct rtp {
    const struct media_events *events;
    void *context;
    struct rtp_options options;
    bool announced; /* the format */

    bool has_source;
    uint32_t source, old_source;
    int64_t old_source_until_ms;
    uint16_t next_sequence;
    int stray_sequence; /* what would follow the last stray packet, or -1 */
    unsigned waiting, missed;

    bool has_time;
    uint32_t next_timestamp, last_duration;
    int64_t heard_until_ms; /* the last audio's arrival, plus the silence counted since */

    bool has_digit;
    uint32_t digit_timestamp;
    struct slot slots[WINDOW];
};

static uint32_t read_big_endian(const uint8_t *bytes, int count)
{
    uint32_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* RFC 3550, 5.1. RTCP on the same port shows as types 64 to 95: RFC 5761, 4. */
static bool parse(struct packet *out, const uint8_t *data, size_t size)
{
    enum { HEADER = 12, PADDED = 0x20, EXTENDED = 0x10 };
    if (size < HEADER || data[0] >> 6 != 2)
        return false;
    const uint8_t type = data[1] & 0x7f;
    size_t start = HEADER + 4 * (size_t)(data[0] & 0x0f);
    if (data[0] & EXTENDED)
        start += 4 + (start + 4 <= size ? 4 * (size_t)read_big_endian(data + start + 2, 2) : 0);
    const size_t padding = data[0] & PADDED ? data[size - 1] : 0;
    if (start + padding > size || (type >= FIRST_RTCP && type < FIRST_DYNAMIC))
        return false;
    *out = (struct packet){
        .type = type,
        .sequence = (uint16_t)read_big_endian(data + 2, 2),
        .timestamp = read_big_endian(data + 4, 4),
        .source = read_big_endian(data + 8, 4),
        .payload = data + start,
        .size = size - start - padding,
    };
    return true;
}

bool rtp_is_media(const uint8_t *datagram, size_t size)
{
    struct packet packet;
    return parse(&packet, datagram, size);
}

static bool is_linear(enum encoding encoding)
{
    return encoding == ENCODING_L16 || encoding == ENCODING_PCM16;
}

static unsigned clock_rate(const struct rtp *rtp)
{
    const struct audio_format format = rtp->options.format;
    if (is_linear(format.encoding) && format.rate) /* the decoder refuses a rate of 0 */
        return format.rate;
    return format.encoding == ENCODING_OPUS ? OPUS_CLOCK : SAMPLE_RATE; /* G.722's too */
}

/* Asterisk sends 8 kHz mono under both of L16's fixed types, so only the declaration tells. */
static bool check_type(struct rtp_options *options, uint8_t type)
{
    static const enum encoding named[] = {
        [PCMU] = ENCODING_ULAW, [PCMA] = ENCODING_ALAW, [G722] = ENCODING_G722};
    if (type == PCMU || type == PCMA || type == G722) {
        if (!options->declared)
            options->format = (struct audio_format){named[type], SAMPLE_RATE};
        options->declared = true;
        return options->format.encoding == named[type];
    }
    if (!options->declared)
        return false;
    if (is_linear(options->format.encoding))
        return type >= FIRST_DYNAMIC || type == L16_MONO || type == L16_STEREO;
    return type >= FIRST_DYNAMIC && options->format.encoding == ENCODING_OPUS;
}

/* False for audio in another codec. */
static bool classify(struct rtp *rtp, struct packet *packet)
{
    packet->kind = FILLER;
    if (packet->type == rtp->options.dtmf_type && packet->size >= DTMF_SIZE)
        packet->kind = DTMF;
    if (packet->type == rtp->options.dtmf_type || packet->type == NOISE ||
        packet->type == OLD_NOISE || !packet->size)
        return true;
    /* A keep-alive, or a key press under another type, is too small to be another codec's audio. */
    if (!check_type(&rtp->options, packet->type))
        return packet->size <= DTMF_SIZE;

    const enum encoding encoding = rtp->options.format.encoding;
    int duration = (int)(is_linear(encoding) ? packet->size / 2 : packet->size);
    if (encoding == ENCODING_OPUS)
        duration = opus_packet_get_nb_samples(packet->payload, (int)packet->size, OPUS_CLOCK);
    packet->kind = AUDIO;
    packet->duration = (uint32_t)duration;
    return duration >= 0;
}

/* Missing sequence numbers make a gap in the timestamps loss. The rest of it was never sent. */
static void bridge_gap(const struct rtp *rtp, const struct packet *packet)
{
    const uint64_t rate = clock_rate(rtp);
    const uint64_t gap = (uint32_t)(packet->timestamp - rtp->next_timestamp);
    if (gap > MAX_GAP_SECONDS * rate)
        return;
    const uint32_t longer =
        rtp->last_duration > packet->duration ? rtp->last_duration : packet->duration;
    const uint64_t missed = (uint64_t)rtp->missed * longer;
    const size_t lost = (gap < missed ? gap : missed) * SAMPLE_RATE / rate;
    const size_t silent = gap * SAMPLE_RATE / rate - lost;
    if (silent)
        rtp->events->silence(rtp->context, silent);
    if (lost)
        rtp->events->loss(rtp->context, lost, packet->payload, packet->size);
}

static void announce(struct rtp *rtp)
{
    if (!rtp->announced)
        rtp->events->format(rtp->context, rtp->options.format);
    rtp->announced = true;
}

static void deliver_audio(struct rtp *rtp, const struct packet *packet)
{
    announce(rtp);
    if (rtp->has_time && packet->timestamp != rtp->next_timestamp)
        bridge_gap(rtp, packet);
    rtp->events->audio(rtp->context, packet->payload, packet->size);
    rtp->has_time = true;
    rtp->next_timestamp = packet->timestamp + packet->duration;
    rtp->last_duration = packet->duration;
    rtp->missed = 0;
}

/* All the packets of one key press carry the timestamp of its start. */
static void deliver_digit(struct rtp *rtp, const struct packet *packet)
{
    const bool repeated = rtp->has_digit && packet->timestamp == rtp->digit_timestamp;
    rtp->has_digit = true;
    rtp->digit_timestamp = packet->timestamp;
    if (!repeated && packet->payload[0] < strlen(MEDIA_DIGITS))
        rtp->events->dtmf(rtp->context, MEDIA_DIGITS[packet->payload[0]]);
}

static void deliver(struct rtp *rtp, const struct packet *packet)
{
    rtp->next_sequence++;
    if (packet->kind == AUDIO)
        deliver_audio(rtp, packet);
    else if (packet->kind == DTMF)
        deliver_digit(rtp, packet);
}

static void deliver_ready(struct rtp *rtp)
{
    for (struct slot *slot;
         rtp->waiting && (slot = &rtp->slots[rtp->next_sequence % WINDOW])->full;) {
        slot->full = false;
        rtp->waiting--;
        deliver(rtp, &slot->packet);
    }
}

static void give_up_on_next(struct rtp *rtp)
{
    rtp->missed++;
    rtp->next_sequence++;
    deliver_ready(rtp);
}

void rtp_flush(struct rtp *rtp)
{
    while (rtp->waiting)
        give_up_on_next(rtp);
}

/* A packet for which there is no memory is lost like any other. */
static void hold(struct rtp *rtp, const struct packet *packet, int64_t now_ms)
{
    struct slot *slot = &rtp->slots[packet->sequence % WINDOW];
    if (slot->full)
        return;
    if (packet->size >= slot->buffer.size) {
        uint8_t *grown = realloc(slot->buffer.data, packet->size + 1);
        if (!grown)
            return;
        slot->buffer = (struct bytes){grown, packet->size + 1};
    }
    slot->packet = *packet;
    slot->packet.payload = memcpy(slot->buffer.data, packet->payload, packet->size);
    slot->arrived_ms = now_ms;
    slot->full = true;
    rtp->waiting++;
}

static void restart(struct rtp *rtp, const struct packet *packet, int64_t now_ms)
{
    rtp_flush(rtp);
    if (rtp->has_source) {
        rtp->old_source = rtp->source;
        rtp->old_source_until_ms = now_ms + STRAGGLER_MS;
    } else {
        rtp->heard_until_ms = now_ms;
    }
    rtp->has_source = true;
    rtp->source = packet->source;
    rtp->next_sequence = packet->sequence;
    rtp->stray_sequence = -1;
    rtp->has_time = rtp->has_digit = false;
}

/* Whether the packet is still to be delivered, following a transfer or a restart if it is one. */
static bool admit(struct rtp *rtp, const struct packet *packet, int64_t now_ms)
{
    if (rtp->has_source && packet->source == rtp->source) {
        const int ahead = (int16_t)(packet->sequence - rtp->next_sequence);
        if (ahead >= -MAX_MISORDER && ahead <= MAX_DROPOUT)
            return ahead >= 0;
        if (packet->sequence != rtp->stray_sequence) {
            rtp->stray_sequence = (uint16_t)(packet->sequence + 1);
            return false;
        }
    } else if (packet->source == rtp->old_source && now_ms < rtp->old_source_until_ms) {
        return false;
    }
    restart(rtp, packet, now_ms);
    return true;
}

bool rtp_receive(struct rtp *rtp, const uint8_t *datagram, size_t size, int64_t now_ms)
{
    struct packet packet;
    if (!parse(&packet, datagram, size) || !admit(rtp, &packet, now_ms))
        return true;
    if (!classify(rtp, &packet))
        return false;
    if (packet.kind == AUDIO)
        rtp->heard_until_ms = now_ms;
    while ((uint16_t)(packet.sequence - rtp->next_sequence) >= WINDOW)
        give_up_on_next(rtp);
    if (packet.sequence == rtp->next_sequence) {
        deliver(rtp, &packet);
        deliver_ready(rtp);
    } else {
        hold(rtp, &packet, now_ms);
    }
    return true;
}

static bool has_waited_enough(const struct rtp *rtp, int64_t now_ms)
{
    for (size_t i = 0; i < WINDOW; i++)
        if (rtp->slots[i].full && now_ms - rtp->slots[i].arrived_ms >= RTP_WAIT_MS)
            return true;
    return false;
}

void rtp_tick(struct rtp *rtp, int64_t now_ms)
{
    while (rtp->waiting && has_waited_enough(rtp, now_ms))
        give_up_on_next(rtp);
    if (!rtp->has_source || !rtp->options.declared)
        return;
    /* The last packet may be long, and the next isn't due until it has been spoken. */
    const int64_t last_ms = (int64_t)rtp->last_duration * 1000 / clock_rate(rtp);
    const int64_t quiet_ms = now_ms - rtp->heard_until_ms - last_ms - RTP_QUIET_MS;
    if (quiet_ms <= 0)
        return;
    announce(rtp);
    rtp->events->silence(rtp->context, (size_t)quiet_ms * SAMPLES_PER_MS);
    rtp->heard_until_ms += quiet_ms;
    rtp->next_timestamp += (uint32_t)(quiet_ms * clock_rate(rtp) / 1000);
}

struct rtp *rtp_new(const struct rtp_options *options, const struct media_events *events,
                    void *context)
{
    struct rtp *rtp = calloc(1, sizeof *rtp);
    if (!rtp)
        return NULL;
    rtp->events = events;
    rtp->context = context;
    rtp->options = *options;
    if (!options->dtmf_type)
        rtp->options.dtmf_type = USUAL_DTMF;
    return rtp;
}

void rtp_free(struct rtp *rtp)
{
    for (size_t i = 0; rtp && i < WINDOW; i++)
        free(rtp->slots[i].buffer.data);
    free(rtp);
}
