/* AudioSocket and FastAGI. */
#include "channels/fastagi.h"
#include "tests/switch_fixture.h"

#define STREAM(text) ((struct bytes){(uint8_t *)(text), sizeof(text) - 1})
#define UUID_FRAME "\x01\x00\x10\x40\x32\x5e\xc2\x5e\xfd\x4b\xd3\x80\x5f\x53\x57\x6e\x58\x1d\x13"

static struct error err;
static struct record record;

static void audiosocket_frames_become_events(void **state)
{
    (void)state;
    record_every_split(&record, &audiosocket_adapter,
                       STREAM(UUID_FRAME "\x03\0\1#"
                                         "\x12\0\4wxyz"
                                         "\x77\0\2??"
                                         "\x12\0\0"
                                         "\x03\0\1\n"
                                         "\x12\0\2pq"
                                         "\0\0\0"
                                         "\x12\0\2no"));
    assert_string_equal(record.events, "join:" TICKET " dtmf:# pcm16/16000 audio:6 end ");
    assert_memory_equal(record.audio, "wxyzpq", 6);
}

static void audiosocket_faults_end_in_a_hang_up(void **state)
{
    (void)state;
    const struct {
        struct bytes stream;
        const char *words;
    } faults[] = {
        {STREAM("GET / HTTP/1.1"), "first frame"},
        {STREAM("\x10\0\2xx"), "first frame"},
        {STREAM("\x01\0\x11"), "first frame"},
        {STREAM(UUID_FRAME UUID_FRAME), "second UUID"},
        {STREAM(UUID_FRAME "\x10\0\2xx\x12\0\2xx"), "rate changed"},
    };
    for (size_t i = 0; i < COUNT(faults); i++) {
        assert_fails(record_stream(&record, &audiosocket_adapter, faults[i].stream, 0, 1, &err),
                     ERROR_INVALID, faults[i].words);
        assert_int_equal(record.sent_size, 3);
        assert_memory_equal(record.sent, "\0\0\0", 3);
    }
}

static void audiosocket_sends_silence_until_it_hangs_up(void **state)
{
    (void)state;
    static const uint8_t expected[3 + 320 + 3] = {0x10, 0x01, 0x40};
    record.sent_size = 0;
    void *stream = audiosocket_adapter.open(&recorder, &record);
    audiosocket_adapter.keep_alive(stream);
    audiosocket_adapter.finish(stream, &(struct report){.verdict = "accept"});
    audiosocket_adapter.keep_alive(stream);
    audiosocket_adapter.close(stream);
    assert_int_equal(record.sent_size, sizeof expected);
    assert_memory_equal(record.sent, expected, sizeof expected);
}

static void the_audiosocket_capture_is_read_at_every_split(void **state)
{
    (void)state;
    const struct bytes capture = read_capture("audiosocket.bin");
    record_every_split(&record, &audiosocket_adapter, capture);
    assert_string_equal(record.events, "join:" TICKET " pcm16/8000 audio:37760 ");
    expect_captured_call(&record, ENCODING_PCM16);
    free(capture.data);
}

static struct fastagi *agi;
static const struct fastagi_request *request;
static bool finished;

static void on_request(void *context, const struct fastagi_request *given)
{
    (void)context;
    request = given;
}

static void on_finished(void *context)
{
    (void)context;
    finished = true;
}

static int close_agi(void **state)
{
    (void)state;
    fastagi_free(agi);
    agi = NULL;
    return 0;
}

static void open_agi(void)
{
    static struct fastagi_events events = {.request = on_request, .finished = on_finished};
    events.send = recorder.send;
    close_agi(NULL);
    agi = fastagi_new(&events, &record);
    request = NULL;
    finished = false;
    record.sent_size = 0;
}

static bool say(const char *text)
{
    return fastagi_receive(agi, (const uint8_t *)text, strlen(text), &err);
}

static void ask(const char *script, const char *token_reply)
{
    open_agi();
    assert_ok(say("agi_network: yes\nagi_network_script: ") && say(script) &&
              say("\nagi_calleridname: x\nagi_network_script: verify?speaker=forged\n\n"));
    assert_string_equal(record.sent, "GET VARIABLE VIV_TOKEN\n");
    record.sent_size = 0;
    assert_ok(say(token_reply));
}

static void acknowledge_all(void)
{
    for (int i = 0; i < REPORT_FIELDS; i++) {
        assert_false(finished);
        assert_ok(say("200 result=1\n"));
    }
    assert_true(finished);
}

static void fastagi_sets_every_variable_as_text(void **state)
{
    (void)state;
    ask("take?Speaker=ann%20lee&text=zo%C3%AB%2C+hi&replace=Yes",
        "HANGUP\n200 result=1 (viv_1)\r\n");
    assert_ok(request);
    assert_int_equal(request->action, FASTAGI_TAKE);
    assert_string_equal(request->speaker, "ann lee");
    assert_string_equal(request->text, "zoë, hi");
    assert_string_equal(request->token, "viv_1");
    assert_true(request->replace);

    fastagi_reply(agi, &(struct report){.verdict = "accept",
                                        .reason = "match",
                                        .prompt = "say \"hi\\\"\nEXEC System x",
                                        .is_take = true,
                                        .takes_needed = 2});
    assert_string_equal(record.sent, "SET VARIABLE VIV_TICKET \"\"\n");
    acknowledge_all();
    assert_string_equal(record.sent,
                        "SET VARIABLE VIV_TICKET \"\"\n"
                        "SET VARIABLE VIV_STEP \"\"\n"
                        "SET VARIABLE VIV_ASK \"\"\n"
                        "SET VARIABLE VIV_PROMPT \"say \\\"hi\\\\\\\" EXEC System x\"\n"
                        "SET VARIABLE VIV_DIGITS \"\"\n"
                        "SET VARIABLE VIV_MATCH \"\"\n"
                        "SET VARIABLE VIV_WATCH \"\"\n"
                        "SET VARIABLE VIV_TAKES_NEEDED \"2\"\n"
                        "SET VARIABLE VIV_ENROLLED \"no\"\n"
                        "SET VARIABLE VIV_RETRY_MS \"\"\n"
                        "SET VARIABLE VIV_ERROR \"\"\n"
                        "SET VARIABLE VIV_REASON \"match\"\n"
                        "SET VARIABLE VIV_VERDICT \"accept\"\n");
}

static void fastagi_explains_a_mistaken_request(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"", "unknown request"},
        {"verify", "needs a speaker"},
        {"result?ticket=", "needs a ticket"},
        {"verify?speaker=a&false_acept_rate=high", "no parameter"},
        {"verify?speaker=a&speaker=b", "twice"},
        {"verify?speaker=a%00b", "malformed"},
        {"verify?speaker", "malformed"},
        {"take?speaker=a&replace=maybe", "yes or no"},
        {"verify?speaker=a", "VIV_TOKEN isn't set"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        ask(mistakes[i][0], "200 result=0\n");
        acknowledge_all();
        assert_null(request);
        if (!strstr((char *)record.sent, mistakes[i][1]))
            fail_msg("%s: %s", mistakes[i][0], record.sent);
        assert_non_null(strstr((char *)record.sent, "VIV_VERDICT \"error\"\n"));
    }
}

static void fastagi_drops_what_is_not_agi(void **state)
{
    (void)state;
    open_agi();
    assert_fails(say("GET / HTTP/1.1\r\n"), ERROR_INVALID, "not FastAGI");
    open_agi();
    assert_fails(say("agi_network: yes\n\n510 Invalid\n"), ERROR_INVALID, "510");
    for (int lines = 0; lines < 2; lines++) {
        open_agi();
        bool ok = true;
        for (int i = 0; ok && i < 2000; i++)
            ok = say(lines ? "agi_x: y\n" : "agi_");
        assert_fails(ok, ERROR_INVALID, "more than");
    }
}

static void the_fastagi_capture_is_read_at_every_split(void **state)
{
    (void)state;
    const struct bytes capture = read_capture("fastagi.txt");
    const char *blank = strstr((char *)capture.data, "\n\n");
    const size_t greeting = (size_t)(blank + 2 - (char *)capture.data);
    for (size_t first = 0; first < greeting; first++) {
        open_agi();
        assert_ok(fastagi_receive(agi, capture.data, first, &err) &&
                  fastagi_receive(agi, capture.data + first, greeting - first, &err) &&
                  say("200 result=1 (viv_1)\n"));
        assert_ok(request);
        assert_int_equal(request->action, FASTAGI_VERIFY);
        assert_string_equal(request->speaker, "1001");
        fastagi_reply(agi, &(struct report){.ticket = TICKET});
        for (size_t i = greeting; i < capture.size; i++)
            assert_ok(fastagi_receive(agi, capture.data + i, 1, &err));
        assert_non_null(strstr((char *)record.sent, TICKET "\"\nSET VARIABLE VIV_STEP"));
    }
    free(capture.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(audiosocket_frames_become_events),
        cmocka_unit_test(audiosocket_faults_end_in_a_hang_up),
        cmocka_unit_test(audiosocket_sends_silence_until_it_hangs_up),
        cmocka_unit_test(the_audiosocket_capture_is_read_at_every_split),
        cmocka_unit_test(fastagi_sets_every_variable_as_text),
        cmocka_unit_test(fastagi_explains_a_mistaken_request),
        cmocka_unit_test(fastagi_drops_what_is_not_agi),
        cmocka_unit_test(the_fastagi_capture_is_read_at_every_split),
    };
    return cmocka_run_group_tests(tests, NULL, close_agi);
}
