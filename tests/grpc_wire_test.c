#include "channels/grpc_wire.h"
#include "proto/viv/v1/viv.pb-c.h"
#include "tests/testing.h"

static void timeouts_round_up_to_milliseconds(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ms;
    } good[] = {{"2H", 7200000},
                {"3M", 180000},
                {"4S", 4000},
                {"0m", 0},
                {"1001u", 2},
                {"1n", 1},
                {"99999999H", 359999996400000}};
    static const char *const bad[] = {"", "S", "5", "5s", "-5S", "5 S", "5SS", "123456789S"};
    int64_t ms;
    for (size_t i = 0; i < COUNT(good); i++) {
        assert_true(grpc_parse_timeout(&ms, good[i].text));
        assert_int_equal(ms, good[i].ms);
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(grpc_parse_timeout(&ms, bad[i]));
}

static void a_status_message_cannot_break_out_of_its_header(void **state)
{
    (void)state;
    char out[64];
    grpc_escape(out, "5% of \xC3\xA9\r\nx ");
    assert_string_equal(out, "5%25 of %C3%A9%0D%0Ax%20");
}

static enum error_code unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size)
{
    struct grpc_message message;
    struct error err = {0};
    const bool ok = grpc_unpack(&message, type, data, size, &err);
    grpc_message_release(&message);
    assert_int_equal(ok, err.code == ERROR_NONE);
    return err.code;
}

static void strings_must_be_text_at_any_depth(void **state)
{
    (void)state;
    const ProtobufCMessageDescriptor *ref = &viv__v1__speaker_ref__descriptor;
    assert_int_equal(unpack(ref, "\x0A\x03z\xC3\xA9", 5), ERROR_NONE);
    assert_int_equal(unpack(ref, "\x0A\x03z\0z", 5), ERROR_INVALID);
    assert_int_equal(unpack(ref, "\x0A\x02z\xC3", 4), ERROR_INVALID);
    /* profile { pronunciations { word } } */
    const ProtobufCMessageDescriptor *enroll = &viv__v1__enroll_request__descriptor;
    assert_int_equal(unpack(enroll, "\x0A\x05\x1A\x03\x0A\x01z", 7), ERROR_NONE);
    assert_int_equal(unpack(enroll, "\x0A\x05\x1A\x03\x0A\x01\xFF", 7), ERROR_INVALID);
}

static void a_flood_of_tiny_fields_is_refused(void **state)
{
    (void)state;
    enum { SIZE = 1 << 20 };
    uint8_t *data = calloc(SIZE, 1);
    assert_non_null(data);
    for (size_t i = 0; i < SIZE; i += 2)
        data[i] = 15 << 3; /* an unknown field, whose value is zero */
    assert_int_equal(unpack(&viv__v1__speaker_ref__descriptor, data, 2000), ERROR_NONE);
    assert_int_equal(unpack(&viv__v1__speaker_ref__descriptor, data, SIZE), ERROR_EXHAUSTED);
    free(data);
}

static void a_packet_of_audio_allocates_nothing(void **state)
{
    (void)state;
    uint8_t audio[3200] = {1, 2, 3};
    Viv__V1__VerifyRequest request = VIV__V1__VERIFY_REQUEST__INIT;
    request.audio = &(ProtobufCBinaryData){sizeof audio, audio};
    request.n_audio = 1;
    struct buffer frame = {0};
    assert_true(grpc_frame(&frame, &request.base));

    struct grpc_message message;
    assert_true(grpc_unpack(&message, request.base.descriptor, frame.data + GRPC_PREFIX_SIZE,
                            frame.size - GRPC_PREFIX_SIZE, &(struct error){0}));
    const Viv__V1__VerifyRequest *got = (const void *)message.message;
    assert_int_equal(got->audio[0].len, sizeof audio);
    assert_memory_equal(got->audio[0].data, audio, sizeof audio);
    assert_null(message.blocks);
    buffer_release(&frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timeouts_round_up_to_milliseconds),
        cmocka_unit_test(a_status_message_cannot_break_out_of_its_header),
        cmocka_unit_test(strings_must_be_text_at_any_depth),
        cmocka_unit_test(a_flood_of_tiny_fields_is_refused),
        cmocka_unit_test(a_packet_of_audio_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
