/* The input's first byte picks a format. Then each datagram follows two bytes: the milliseconds
 * since the last one, and its size. */
#include "channels/rtp.h"
#include "tests/fuzz/listener.h"

static const struct {
    struct rtp_options options;
    uint8_t type;
} formats[] = {
    {{.declared = false}, 0},
    {{true, {ENCODING_ALAW, 8000}, 0}, 8},
    {{true, {ENCODING_G722, 16000}, 96}, 9},
    {{true, {ENCODING_OPUS, 48000}, 0}, 111},
    {{true, {ENCODING_L16, 8000}, 0}, 11},
    {{true, {ENCODING_L16, 44100}, 0}, 118},
};

/* With a swap, a loss, a key press, a pause, a wrap, a restart and a new source. */
static void plant_call(uint8_t format)
{
    enum { SIZE = 16, KEY = 101 };
    static const struct {
        uint16_t sequence;
        uint8_t delay, source, type;
    } packets[] = {{65534, 0, 1, 0}, {0, 20, 1, 0},    {65535, 1, 1, 0}, {2, 40, 1, 0},
                   {3, 130, 1, KEY}, {4, 255, 1, KEY}, {50, 255, 1, 0},  {9000, 20, 1, 0},
                   {9001, 20, 1, 0}, {7, 20, 2, 0},    {9002, 1, 1, 0}};
    struct buffer seed = {0};
    append(&seed, &format, 1);
    for (size_t i = 0; i < COUNT(packets); i++) {
        const uint16_t sequence = packets[i].sequence;
        uint8_t datagram[SIZE] = {0x80, packets[i].type ? packets[i].type : formats[format].type,
                                  (uint8_t)(sequence >> 8), (uint8_t)sequence};
        datagram[6] = (uint8_t)(4 * (sequence + 2)); /* of the timestamp */
        datagram[11] = packets[i].source;
        datagram[12] = 8; /* a key, and Opus's code for 20 ms */
        append(&seed, (uint8_t[]){packets[i].delay, SIZE}, 2);
        append(&seed, datagram, SIZE);
    }
    plant(seed.data, seed.size);
    buffer_release(&seed);
}

void fuzz_start(void)
{
    for (size_t i = 0; i < COUNT(formats); i++)
        plant_call((uint8_t)i);
    plant_words("\x80\x65|\x80\x0d|\x80\xc8|\x90|\xa0|\xb2|\xff\xff|\xbe\xde");
}

static void receive(struct listener *listener, struct bytes input, int copies)
{
    const struct rtp_options *options = &formats[take_number(&input, 1) % COUNT(formats)].options;
    struct rtp *rtp = rtp_new(options, &listener_events, listener);
    require(rtp);
    bool ok = true;
    for (int64_t now_ms = 0; ok && input.size;) {
        now_ms += take_number(&input, 1);
        rtp_tick(rtp, now_ms);
        const struct bytes datagram = copy_bytes(take_bytes(&input, take_number(&input, 1)));
        for (int i = 0; ok && i < copies; i++)
            ok = rtp_receive(rtp, datagram.data, datagram.size, now_ms);
        require(ok || rtp_is_media(datagram.data, datagram.size));
        free(datagram.data);
    }
    rtp_flush(rtp);
    rtp_free(rtp);
}

/* A network that doubles every datagram changes nothing. */
void fuzz_one(struct bytes input)
{
    struct listener once = {.joined = true, .to_decode = SAMPLE_RATE / 2}, twice = {.joined = true};
    receive(&once, input, 1);
    receive(&twice, input, 2);
    require(same_bytes(bytes_of(&once.events), bytes_of(&twice.events)));
    require(once.audio_size <= input.size);
    listener_free(&once);
    listener_free(&twice);
}
