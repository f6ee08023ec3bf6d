/* The input's first line is a WebSocket's URL. Each other line is a message, which is binary if it
 * starts with "!". The frames are made here, so that no mutation is wasted on their lengths. */
#include "tests/fuzz/listener.h"

void fuzz_start(void)
{
    PLANT("/asterisk\n{\"event\":\"MEDIA_START\",\"format\":\"slin16\",\"channel_variables\":"
          "{\"VIV_TICKET\":\"t\"}}\n!wxyz\n{\"event\":\"DTMF_END\",\"digit\":\"5\"}");
    PLANT("/media?ticket=t\nMEDIA_START connection_id:c format:opus\n!\x08xyz\nDTMF_END digit:#");
    PLANT("/freeswitch\n{\"ticket\":\"t\",\"rate\":16000,\"channels\":\"2\"}\n!stuvwx\n!yz");
    PLANT("/freeswitch?ticket=t&rate=8k\nfree text\n!stuvwxyz");
    PLANT("/twilio\n{\"event\":\"start\",\"start\":{\"mediaFormat\":{\"encoding\":"
          "\"audio/x-mulaw\",\"sampleRate\":8000},\"customParameters\":{\"ticket\":\"t\"}}}\n"
          "{\"event\":\"media\",\"media\":{\"track\":\"inbound\",\"payload\":\"f39/fw==\"}}\n"
          "{\"event\":\"dtmf\",\"dtmf\":{\"digit\":\"1\"}}\n{\"event\":\"stop\"}");
    plant_words("outbound|bad|ulaw|alaw|g722|slin44|slin192|null|true|[]|{}|\"\"|\\u0000|\\u00e9|"
                "-1|1e99|999999|9223372036854775807|====|&channels=|\n!");
}

static struct bytes take_line(struct bytes *input)
{
    const uint8_t *end = memchr(input->data, '\n', input->size);
    const struct bytes line = take_bytes(input, end ? (size_t)(end - input->data) : input->size);
    take_bytes(input, 1);
    return line;
}

static void append_frame(struct buffer *stream, struct bytes line)
{
    const bool binary = line.size && line.data[0] == '!';
    take_bytes(&line, binary);
    line = take_bytes(&line, UINT16_MAX);
    const uint8_t size[] = {(uint8_t)(line.size >> 8), (uint8_t)line.size}, mask[4] = {0};
    const bool extended = line.size >= 126;
    append(stream, (uint8_t[]){binary ? 0x82 : 0x81, 0x80 | (extended ? 126 : size[1])}, 2);
    append(stream, size, extended ? sizeof size : 0);
    append(stream, mask, sizeof mask);
    append(stream, line.data, line.size);
}

void fuzz_one(struct bytes input)
{
    struct buffer stream = {0};
    const struct bytes url = take_line(&input);
    append_text(&stream,
                "GET %.*s HTTP/1.1\r\nUpgrade:websocket\r\nSec-WebSocket-Version:13\r\n"
                "Sec-WebSocket-Key:dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n",
                (int)url.size, (const char *)url.data);
    while (input.size)
        append_frame(&stream, take_line(&input));
    listen_to_stream(&websocket_adapter, bytes_of(&stream));
    buffer_release(&stream);
}
