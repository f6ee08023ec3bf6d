#include "tests/switch_fixture.h"

#include "codecs/file.h"
#include "codecs/g711.h"

__attribute__((format(printf, 2, 3))) static void note(struct record *record, const char *format,
                                                       ...)
{
    char *const end = record->events + sizeof record->events;
    char *at = strchr(record->events, '\0');
    assert_true(end - at > 100);
    if (record->run)
        at += sprintf(at, "audio:%zu ", record->run);
    record->run = 0;
    va_list args;
    va_start(args, format);
    vsnprintf(at, (size_t)(end - at), format, args);
    va_end(args);
}

static bool on_join(void *record, const char *ticket, struct error *err)
{
    note(record, "join:%s ", ticket);
    return strcmp(ticket, "bad") != 0 || FAIL(err, ERROR_UNAUTHENTICATED, "unknown ticket");
}

static void on_format(void *record, struct audio_format format)
{
    static const char *const names[] = {"ulaw", "alaw", "pcm16", "l16", "g722", "opus"};
    note(record, "%s/%u ", names[format.encoding], format.rate);
}

static void on_audio(void *context, const uint8_t *payload, size_t size)
{
    struct record *record = context;
    assert_true(record->audio_size + size <= sizeof record->audio);
    memcpy(record->audio + record->audio_size, payload, size);
    record->audio_size += size;
    record->run += size;
}

static void on_loss(void *record, size_t count, const uint8_t *next, size_t next_size)
{
    assert_true(next && next_size);
    note(record, "loss:%zu ", count);
}

static void on_silence(void *record, size_t count)
{
    note(record, "silence:%zu ", count);
}

static void on_dtmf(void *record, char digit)
{
    note(record, "dtmf:%c ", digit);
}

static void on_end(void *record)
{
    note(record, "end ");
}

static void on_send(void *context, const void *data, size_t size)
{
    struct record *record = context;
    assert_true(record->sent_size + size < sizeof record->sent);
    memcpy(record->sent + record->sent_size, data, size);
    record->sent[record->sent_size += size] = '\0';
}

const struct media_events recorder = {on_join,    on_format, on_audio, on_loss,
                                      on_silence, on_dtmf,   on_end,   on_send};

const char *record_take(struct record *record)
{
    static char events[sizeof record->events];
    note(record, "%s", "");
    memcpy(events, record->events, sizeof events);
    record->events[0] = '\0';
    return events;
}

bool record_stream(struct record *out, const struct media_adapter *adapter, struct bytes stream,
                   size_t first, size_t step, struct error *err)
{
    out->events[0] = out->sent[0] = 0;
    out->audio_size = out->sent_size = out->run = 0;
    void *state = adapter->open(&recorder, out);
    bool ok = adapter->receive(state, stream.data, first, err);
    for (size_t at = first; ok && at < stream.size; at += step)
        ok = adapter->receive(state, stream.data + at,
                              step < stream.size - at ? step : stream.size - at, err);
    adapter->close(state);
    note(out, "%s", "");
    return ok;
}

void record_every_split(struct record *out, const struct media_adapter *adapter,
                        struct bytes stream)
{
    static struct record cut;
    struct error err;
    assert_ok(record_stream(out, adapter, stream, stream.size, 1, &err));
    for (size_t first = 0; first < stream.size; first++) {
        assert_ok(record_stream(&cut, adapter, stream, first, first ? stream.size : 1, &err));
        assert_string_equal(cut.events, out->events);
        assert_int_equal(memcmp(cut.audio, out->audio, out->audio_size), 0);
        assert_int_equal(cut.sent_size, out->sent_size);
        assert_int_equal(memcmp(cut.sent, out->sent, out->sent_size), 0);
    }
}

struct bytes read_capture(const char *name)
{
    char relative[64];
    char path[PATH_MAX];
    snprintf(relative, sizeof relative, "captures/%s", name);
    return test_read_file(test_shared(path, relative));
}

void expect_captured_call(const struct record *record, enum encoding encoding)
{
    static int16_t heard[sizeof record->audio];
    char path[PATH_MAX];
    struct samples played;
    struct error err;
    test_shared(path, "corpora/phrase-en/audio/0132a06d-p0-t0b.wav");
    assert_ok(audio_file_read(&played, path, SIDE_MONO, &err));
    size_t size = record->audio_size;
    memcpy(heard, record->audio, size);
    if (encoding == ENCODING_ULAW) {
        for (size_t i = 0; i < size; i++)
            heard[i] = g711_ulaw_table()[record->audio[i]];
        size *= sizeof *heard;
    }
    assert_true(size > 2 * sizeof *heard * SAMPLE_RATE);
    assert_non_null(memmem(played.data, played.count * sizeof *heard, heard, size));
    free(played.data);
}
