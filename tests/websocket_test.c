/* WebSocket and its dialects. */
#include "tests/switch_fixture.h"

enum { TEXT = 0x81, BINARY = 0x82, CLOSE = 0x88, PING = 0x89, FIRST_PART = 0x02, LAST_PART = 0x80 };

static struct error err;
static struct record record;
static uint8_t buffer[16384];
static struct bytes stream = {buffer, 0};

/* The key is RFC 6455's example. */
static void upgrade(const char *target, const char *headers)
{
    stream.size = (size_t)sprintf((char *)buffer,
                                  "GET %s HTTP/1.1\r\nHost: x\r\nupgrade: WebSocket\r\n"
                                  "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
                                  "Sec-WebSocket-Version:13\r\n%s\r\n",
                                  target, headers);
}

static void frame(uint8_t first_byte, const char *payload)
{
    const size_t size = strlen(payload);
    const uint8_t header[] = {first_byte, 0x80 | (size < 126 ? size : 126), size >> 8, size & 0xff};
    const uint8_t mask[] = {1, 2, 3, 4};
    uint8_t *end = mempcpy(buffer + stream.size, header, size < 126 ? 2 : 4);
    end = mempcpy(end, mask, sizeof mask);
    for (size_t i = 0; i < size; i++)
        *end++ = (uint8_t)payload[i] ^ mask[i % 4];
    stream.size = (size_t)(end - buffer);
}

static void expect_events(const char *events, const char *audio)
{
    record_every_split(&record, &websocket_adapter, stream);
    assert_string_equal(record.events, events);
    assert_memory_equal(record.audio, audio, strlen(audio));
}

static void expect_sent(const char *text)
{
    if (!memmem(record.sent, record.sent_size, text, strlen(text)))
        fail_msg("\"%s\" is not in: %s", text, record.sent);
}

/* The peer is told the same as the log. */
static void expect_fault(const char *words)
{
    assert_false(record_stream(&record, &websocket_adapter, stream, 0, 7, &err));
    assert_non_null(strstr(err.message, words));
    expect_sent(words);
}

static void asterisk_speaks_words_or_json(void **state)
{
    (void)state;
    upgrade("/vivd/asterisk?ticket=T", "Sec-WebSocket-Protocol: chat, media\r\n");
    frame(TEXT, "MEDIA_START connection_id:vivd channel:WebSocket/a:b format:slin16 ptime:20");
    frame(FIRST_PART, "abc");
    frame(PING, "there?");
    frame(LAST_PART, "d");
    frame(TEXT, "DTMF_END digit:5 channel_id:1");
    frame(TEXT, "MEDIA_XOFF");
    frame(BINARY, "");
    expect_events("join:T pcm16/16000 audio:4 dtmf:5 ", "abcd");
    expect_sent("Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\nSec-WebSocket-Protocol: media\r\n\r\n");
    expect_sent("\x8a\x06there?");

    upgrade("/media", "");
    frame(TEXT, "{\"event\":\"MEDIA_START\",\"format\":\"alaw\","
                "\"channel_variables\":{\"VIV_TICKET\":\"T\"}}");
    frame(TEXT, "{\"event\":\"DTMF_END\",\"digit\":\"*\"}");
    frame(BINARY, "xy");
    frame(CLOSE, "\x03\xe8");
    expect_events("join:T alaw/8000 dtmf:* audio:2 end ", "xy");
    expect_sent("\x88\x02\x03\xe8");
}

static void freeswitch_takes_its_format_from_the_url_or_metadata(void **state)
{
    (void)state;
    upgrade("/freeswitch?ticket=T&rate=16k", "Sec-WebSocket-Extensions: permessage-deflate\r\n");
    frame(TEXT, "any old metadata");
    frame(BINARY, "abcd");
    expect_events("join:T pcm16/16000 audio:4 ", "abcd");
    assert_null(strstr((char *)record.sent, "deflate"));

    upgrade("/freeswitch", "Sec-WebSocket-Protocol: audio.drachtio.org\r\n");
    frame(TEXT, "{\"ticket\":\"T\",\"rate\":8000,\"channels\":\"2\"}");
    frame(BINARY, "ab__c");
    frame(TEXT, "{\"rate\":16000}");
    frame(BINARY, "d__ef__");
    expect_events("join:T pcm16/8000 audio:6 ", "abcdef");
    expect_sent("Protocol: audio.drachtio.org\r\n");
}

static void freeswitch_hears_the_verdict_before_the_close(void **state)
{
    (void)state;
    upgrade("/freeswitch?ticket=T&rate=8000", "");
    void *socket = websocket_adapter.open(&recorder, &record);
    assert_ok(websocket_adapter.receive(socket, stream.data, stream.size, &err));
    record.sent_size = 0;
    websocket_adapter.finish(socket, &(struct report){.verdict = "accept", .reason = "match"});
    websocket_adapter.close(socket);
    assert_string_equal(record.sent + 2, "{\"type\":\"json\",\"data\":{\"reason\":\"match\","
                                         "\"verdict\":\"accept\"}}\x88\x02\x03\xe8");
}

static void start_twilio(void)
{
    upgrade("/twilio", "");
    frame(TEXT, "{\"event\":\"connected\",\"protocol\":\"Call\"}");
    frame(TEXT, "{\"event\":\"start\",\"start\":{\"customParameters\":{\"ticket\":\"T\"},"
                "\"mediaFormat\":{\"encoding\":\"audio/x-mulaw\",\"sampleRate\":8000}}}");
}

static void twilio_gives_only_the_inbound_track(void **state)
{
    (void)state;
    start_twilio();
    frame(TEXT, "{\"event\":\"media\",\"media\":{\"track\":\"inbound\",\"payload\":\"YQ==\"}}");
    frame(TEXT, "{\"event\":\"media\",\"media\":{\"track\":\"outbound\",\"payload\":\"X19f\"}}");
    frame(TEXT, "{\"event\":\"media\",\"media\":{\"track\":\"inbound\",\"payload\":\"YmNkZWY=\"}}");
    frame(TEXT, "{\"event\":\"dtmf\",\"dtmf\":{\"track\":\"inbound_track\",\"digit\":\"1\"}}");
    frame(TEXT, "{\"event\":\"mark\"}");
    frame(TEXT, "{\"event\":\"stop\"}");
    frame(CLOSE, "");
    expect_events("join:T ulaw/8000 audio:6 dtmf:1 end ", "abcdef");
}

static void a_bad_request_gets_an_http_error(void **state)
{
    (void)state;
    upgrade("/asterisk?ticket=bad", "");
    expect_fault("unknown ticket");
    expect_sent("HTTP/1.1 403");
    upgrade("/elsewhere", "");
    expect_fault("unknown path");
    expect_sent("HTTP/1.1 404");
    upgrade("/twilio", "Sec-WebSocket-Version: 8\r\n");
    expect_fault("version 13");
    stream.size = (size_t)sprintf((char *)buffer, "GET\r\n\r\n");
    expect_fault("not an HTTP GET");
    stream.size = (size_t)sprintf((char *)buffer, "\x16\x03\x01");
    expect_fault("TLS");
    stream.size = (size_t)sprintf((char *)buffer, "GET /%09000d", 0);
    expect_fault("more than 8192");
}

static void a_bad_message_gets_a_close_that_says_why(void **state)
{
    (void)state;
    static const struct {
        const char *target;
        uint8_t type;
        const char *message, *words;
    } faults[] = {
        {"/asterisk", BINARY, "x", "before MEDIA_START"},
        {"/asterisk", TEXT, "MEDIA_START format:g729", "g729"},
        {"/freeswitch", BINARY, "xx", "rate=8000"},
        {"/freeswitch?rate=fast", BINARY, "xx", "rate=8000"},
        {"/freeswitch?rate=8000&channels=3", BINARY, "xx", "1 or 2"},
        {"/freeswitch?rate=8000", TEXT, "{\"ticket\":\"bad\"}", "unknown ticket"},
        {"/twilio", TEXT, "{", "isn't JSON"},
        {"/twilio", BINARY, "x", "no binary"},
        {"/twilio", TEXT, "{\"event\":\"media\"}", "before start"},
        {NULL, TEXT, "{\"event\":\"start\"}", "twice"},
        {NULL, TEXT, "{\"event\":\"media\",\"media\":{\"payload\":\"!!!!\"}}", "base64"},
        {NULL, TEXT, "{\"event\":\"media\",\"media\":{\"payload\":\"Y=AAAAAA\"}}", "base64"},
    };
    for (size_t i = 0; i < COUNT(faults); i++) {
        if (faults[i].target)
            upgrade(faults[i].target, "");
        else
            start_twilio();
        frame(faults[i].type, faults[i].message);
        frame(BINARY, "never heard");
        expect_fault(faults[i].words);
        assert_int_equal(record.audio_size, 0);
    }
}

static void damaged_streams_are_survived(void **state)
{
    (void)state;
    uint32_t seed = 1;
    int refused = 0;
    for (int round = 0; round < 2000; round++) {
        start_twilio();
        frame(TEXT, "{\"event\":\"media\",\"media\":{\"payload\":\"YmNkZWY=\"}}");
        buffer[test_random(&seed) % stream.size] = (uint8_t)test_random(&seed);
        refused += !record_stream(&record, &websocket_adapter, stream, 0, 50, &err);
        assert_true(record.audio_size <= 6);
    }
    assert_in_range(refused, 500, 1999);
}

static void the_captures_are_read_at_every_split(void **state)
{
    (void)state;
    static const char *const names[] = {"websocket-text.bin", "websocket-json.bin"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const struct bytes capture = read_capture(names[i]);
        record_every_split(&record, &websocket_adapter, capture);
        assert_string_equal(record.events, "join: ulaw/8000 audio:20939 end ");
        expect_captured_call(&record, ENCODING_ULAW);
        free(capture.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(asterisk_speaks_words_or_json),
        cmocka_unit_test(freeswitch_takes_its_format_from_the_url_or_metadata),
        cmocka_unit_test(freeswitch_hears_the_verdict_before_the_close),
        cmocka_unit_test(twilio_gives_only_the_inbound_track),
        cmocka_unit_test(a_bad_request_gets_an_http_error),
        cmocka_unit_test(a_bad_message_gets_a_close_that_says_why),
        cmocka_unit_test(damaged_streams_are_survived),
        cmocka_unit_test(the_captures_are_read_at_every_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
