/* RTP packets to ordered audio. */
#include "channels/rtp.h"
#include "tests/switch_fixture.h"

enum { HEADER = 12, PACKET = 160, PCMU = 0, PCMA = 8, NOISE = 13, DTMF = 101, DYNAMIC = 107 };

static struct record record;
static struct rtp *rtp;
static int64_t now;
static uint32_t source;

static int close_call(void **state)
{
    (void)state;
    rtp_free(rtp);
    return 0;
}

/* A rate of 0 declares nothing. */
static void open_call(enum encoding encoding, unsigned rate)
{
    rtp_free(rtp);
    rtp = rtp_new(&(struct rtp_options){rate != 0, {encoding, rate}, 0}, &recorder, &record);
    record_take(&record);
    record.audio_size = 0;
    source = 7;
}

/* Both counters wrap around after a few packets. Each byte of the payload is `fill`. */
static bool send_packet(uint8_t type, int number, uint32_t time, uint8_t fill, size_t size)
{
    uint8_t packet[HEADER + 1000];
    const uint32_t header[] = {htobe32(2U << 30 | type << 16 | (uint16_t)(number - 3)),
                               htobe32(time - 500), htobe32(source)};
    memset(mempcpy(packet, header, sizeof header), fill, size);
    return rtp_receive(rtp, packet, HEADER + size, now);
}

static void send_ulaw(int number)
{
    assert_true(send_packet(PCMU, number, (uint32_t)number * PACKET, (uint8_t)number, PACKET));
}

static void wait_ms(int ms)
{
    rtp_tick(rtp, now += ms);
}

#define expect(events) assert_string_equal(record_take(&record), events)

static void jitter_and_duplicates_change_nothing(void **state)
{
    (void)state;
    enum { PACKETS = 200 };
    for (uint32_t seed = 1; seed < 20; seed++) {
        int due[2 * PACKETS] = {0};
        uint32_t bits = seed;
        for (size_t i = 1; i < COUNT(due); i++)
            due[i] = (int)(i % PACKETS * 20 + test_random(&bits) % RTP_WAIT_MS);
        open_call(ENCODING_ULAW, 8000);
        for (int ms = 0; ms < PACKETS * 20 + RTP_WAIT_MS; ms++, wait_ms(1))
            for (size_t i = 0; i < PACKETS * 3 / 2; i++)
                if (due[i] == ms)
                    send_ulaw((int)(i % PACKETS));
        expect("ulaw/8000 audio:32000 ");
        for (size_t i = 0; i < PACKETS; i++)
            assert_int_equal(record.audio[i * PACKET], i);
    }
}

static void a_missing_packet_is_waited_for_and_then_lost(void **state)
{
    (void)state;
    open_call(ENCODING_ULAW, 8000);
    send_ulaw(0);
    send_ulaw(3);
    wait_ms(RTP_WAIT_MS - 1);
    expect("ulaw/8000 audio:160 ");
    wait_ms(1);
    expect("loss:320 audio:160 ");
    send_ulaw(2);
    send_ulaw(5);
    expect("");
    rtp_flush(rtp);
    expect("loss:160 audio:160 ");
    for (int i = 7; i < 60; i++) /* faster than real time */
        send_ulaw(i);
    expect("loss:160 audio:8480 ");
}

static void suppressed_silence_is_counted_once(void **state)
{
    (void)state;
    open_call(ENCODING_ULAW, 0);
    wait_ms(1000);
    send_ulaw(0);
    assert_true(send_packet(NOISE, 1, PACKET, 60, 1));
    wait_ms(20 + RTP_QUIET_MS);
    expect("ulaw/8000 audio:160 ");
    wait_ms(100);
    expect("silence:800 ");
    assert_true(send_packet(PCMU, 2, PACKET + 3000, 0, PACKET));
    expect("silence:2200 audio:160 ");
    assert_true(send_packet(PCMU, 3, 99999999, 0, PACKET));
    assert_true(send_packet(PCMU, 4, 0, 0, PACKET));
    expect("audio:320 ");
}

static void each_codec_has_its_own_clock(void **state)
{
    (void)state;
    enum { SILK_20_MS = 0x08 };
    open_call(ENCODING_OPUS, 48000);
    assert_true(send_packet(DYNAMIC, 0, 0, SILK_20_MS, 30));
    assert_true(send_packet(DYNAMIC, 2, 10 * 960, SILK_20_MS, 30));
    rtp_flush(rtp);
    expect("opus/48000 audio:30 silence:1280 loss:160 audio:30 ");

    const struct {
        enum encoding encoding;
        uint8_t type;
        uint32_t ticks;
        size_t size;
    } codecs[] = {{ENCODING_L16, 118, 320, 640}, {ENCODING_G722, 9, 160, 160}};
    for (size_t i = 0; i < COUNT(codecs); i++) {
        open_call(codecs[i].encoding, 16000);
        assert_true(send_packet(codecs[i].type, 0, 0, 0, codecs[i].size));
        assert_true(send_packet(codecs[i].type, 2, 2 * codecs[i].ticks, 0, codecs[i].size));
        rtp_flush(rtp);
        assert_non_null(strstr(record_take(&record), "0 loss:160 audio"));
    }
}

static void a_key_press_is_reported_once_and_is_not_audio(void **state)
{
    (void)state;
    open_call(ENCODING_ULAW, 8000);
    send_ulaw(0);
    for (int i = 1; i <= 8; i++)
        assert_true(send_packet(DTMF, i, i <= 4 ? 160 : 800, 11, 4));
    assert_true(send_packet(DTMF, 9, 1200, 36, 4));
    assert_true(send_packet(PCMU, 10, 1600, 0, PACKET));
    expect("ulaw/8000 audio:160 dtmf:# dtmf:# silence:1440 audio:160 ");
}

static void a_transfer_or_restart_is_followed_and_a_stray_is_not(void **state)
{
    (void)state;
    open_call(ENCODING_ULAW, 8000);
    send_ulaw(0);
    send_ulaw(20000);
    send_ulaw(1);
    expect("ulaw/8000 audio:320 ");
    source++;
    send_ulaw(40);
    source--;
    send_ulaw(2);
    source++;
    send_ulaw(41);
    expect("audio:320 ");
    send_ulaw(30000);
    send_ulaw(30001);
    send_ulaw(30002);
    expect("audio:320 ");
}

static void another_codec_is_named_as_such(void **state)
{
    (void)state;
    open_call(ENCODING_ULAW, 8000);
    assert_false(send_packet(PCMA, 0, 0, 0, PACKET));
    assert_false(send_packet(DYNAMIC, 0, 0, 0, PACKET));
    assert_true(send_packet(20, 0, 0, 0, 0)); /* a keep-alive */
    open_call(ENCODING_OPUS, 48000);
    assert_false(send_packet(PCMU, 0, 0, 0, PACKET));
    assert_false(send_packet(DYNAMIC, 0, 0, 0xff, PACKET));
    open_call(ENCODING_ULAW, 0);
    assert_false(send_packet(18, 0, 0, 0, 20));
    assert_true(send_packet(PCMA, 0, 0, 0, PACKET));
    expect("alaw/8000 audio:160 ");
}

static void headers_are_skipped_and_other_datagrams_ignored(void **state)
{
    (void)state;
    static const uint8_t full[] = "\xb1\x80\0\1timessrccsrc\xbe\xde\0\1extnvoice\0\0\3";
    static const uint8_t rtcp[28] = {0x80, 200, 0, 6};
    static const uint8_t stun[20] = {0, 1, 0, 0, 0x21, 0x12, 0xa4, 0x42};
    open_call(ENCODING_ULAW, 8000);
    assert_false(rtp_is_media(rtcp, sizeof rtcp) || rtp_is_media(stun, sizeof stun));
    assert_true(rtp_receive(rtp, rtcp, sizeof rtcp, now));
    for (size_t size = 1; size < 24; size++) {
        uint8_t *cut = memcpy(malloc(size), full, size);
        assert_false(rtp_is_media(cut, size));
        free(cut);
    }
    assert_true(rtp_receive(rtp, full, sizeof full - 1, now));
    expect("ulaw/8000 audio:5 ");
    assert_memory_equal(record.audio, "voice", 5);
}

static void the_capture_is_read(void **state)
{
    (void)state;
    const struct bytes capture = read_capture("rtp-ulaw.bin");
    open_call(ENCODING_ULAW, 0);
    for (size_t at = 0, size; at < capture.size; at += 2 + size, wait_ms(20)) {
        size = (size_t)capture.data[at] << 8 | capture.data[at + 1];
        assert_true(rtp_receive(rtp, capture.data + at + 2, size, now));
    }
    expect("ulaw/8000 audio:20939 ");
    expect_captured_call(&record, ENCODING_ULAW);
    free(capture.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jitter_and_duplicates_change_nothing),
        cmocka_unit_test(a_missing_packet_is_waited_for_and_then_lost),
        cmocka_unit_test(suppressed_silence_is_counted_once),
        cmocka_unit_test(each_codec_has_its_own_clock),
        cmocka_unit_test(a_key_press_is_reported_once_and_is_not_audio),
        cmocka_unit_test(a_transfer_or_restart_is_followed_and_a_stray_is_not),
        cmocka_unit_test(another_codec_is_named_as_such),
        cmocka_unit_test(headers_are_skipped_and_other_datagrams_ignored),
        cmocka_unit_test(the_capture_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, close_call);
}
