/* One speaker of `viv import`. A recording that is unreadable or refused makes way for the next. */
#include "cli/groups.h"
#include "cli/import.h"
#include "cli/messages.h"
#include "cli/transcripts.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    REQUEST_BYTES = 4000000
}; /* of audio and words, with room to spare in the daemon's largest message */

struct candidate {
    const struct import *import;
    const struct group *speaker;
    struct import_result *result;
    struct client *client;
    size_t rows[ENROLMENT_MAX_TAKES], count; /* the recordings to send */
    size_t next;                             /* of the speaker's rows, the first not yet tried */
};

static bool note(struct candidate *it, size_t row, const char *reason, const char *detail,
                 struct error *err)
{
    struct import_problem problem = {row, reason, ""};
    snprintf(problem.detail, sizeof problem.detail, "%s", detail);
    return buffer_append(&it->result->problems, &problem, sizeof problem) || FAIL_MEMORY(err);
}

/* Notes an error that is this speaker's or this file's, and passes on any other. */
static bool blame(struct candidate *it, size_t row, const char *reason, struct error *err)
{
    const enum error_code code = err->code;
    return (code == ERROR_INVALID || code == ERROR_NOT_FOUND || code == ERROR_PRECONDITION ||
            code == ERROR_ABORTED) &&
           note(it, row, reason, err->message, err);
}

static void leave_out(struct candidate *it, size_t take)
{
    memmove(&it->rows[take], &it->rows[take + 1], (--it->count - take) * sizeof *it->rows);
}

static bool read_transcript(struct recording *out, const struct import *import, size_t row,
                            struct error *err)
{
    if (import->mode != MODE_FREE || !*import_cell(import, row, IMPORT_TRANSCRIPT))
        return true;
    char *path = NULL;
    const bool ok = table_path(&path, import->list, row, IMPORT_TRANSCRIPT, err) &&
                    transcript_read(&out->transcript, path, err);
    free(path);
    return ok;
}

/* Conversations are long, and go as µ-law, which loses nothing of a telephone call. */
static bool read_take(struct recording *out, const struct candidate *it, size_t row,
                      struct error *err)
{
    const struct import *import = it->import;
    struct line line = {.encoding = import->mode == MODE_FREE ? ENCODING_ULAW : ENCODING_PCM16};
    bool ok = read_transcript(out, import, row, err);
    const size_t room = REQUEST_BYTES / it->count,
                 words = out->transcript ? strlen(out->transcript) : 0;
    const size_t share = (room - words) / 2 * 2;
    ok = ok && (words <= room / 2 ||
                FAIL(err, ERROR_INVALID, "the transcript is over %zu bytes", room / 2));
    if (import->mode == MODE_FREE)
        line.talk_seconds = (unsigned)MIN(share / SAMPLE_RATE, LINE_MAX_SECONDS);
    char *path = NULL;
    ok = ok && import_side(&line.side, import, row, err) &&
         table_path(&path, import->list, row, IMPORT_AUDIO, err) &&
         line_send_file(&out->payloads, &line, path, err);
    free(path);
    if (ok && out->payloads.items[0].size > share)
        out->payloads.items[0].size = share;
    ok = ok && recording_wrap(out, err);
    if (ok && import->mode == MODE_DIGITS)
        out->message.text = (char *)import_cell(import, row, IMPORT_TEXT);
    return ok;
}

static bool send_takes(struct candidate *it, struct takes *takes, bool replace, struct error *err)
{
    const struct import *import = it->import;
    Viv__V1__Profile profile = VIV__V1__PROFILE__INIT;
    profile.speaker = (char *)it->speaker->name;
    profile.mode = message_mode(import->mode);
    profile.replace = replace;
    profile.consent = (char *)import_first_cell(import, it->speaker, IMPORT_CONSENT);
    if (import->mode == MODE_FREE)
        profile.language = (char *)import_first_cell(import, it->speaker, IMPORT_LANGUAGE);
    if (import->mode == MODE_PHRASE)
        profile.text = (char *)import_first_cell(import, it->speaker, IMPORT_TEXT);
    const Viv__V1__EnrollRequest message = message_enroll(&profile, takes);
    struct request *request = NULL;
    const void *reply = NULL;
    bool ok = request_start(&request, it->client, "Verifier/Enroll", &message.base, REQUEST_PATIENT,
                            err) &&
              request_reply(&reply, request, &viv__v1__enrolment__descriptor, err);
    const Viv__V1__Enrolment *enrolment = reply;
    if (!ok) {
        it->result->fate = err->code == ERROR_EXISTS ? IMPORT_PRESENT : IMPORT_REFUSED;
        ok = err->code == ERROR_EXISTS || blame(it, SIZE_MAX, "not_allowed", err);
    } else if (enrolment->speaker) {
        it->result->fate = IMPORT_ENROLLED;
    } else {
        const struct outcome outcome = message_outcome(enrolment->outcome);
        const size_t take = outcome.take - 1U < it->count ? outcome.take - 1U : it->count - 1;
        ok = note(it, it->rows[take], reason_name(outcome.reason), "", err);
        leave_out(it, take);
    }
    request_free(request);
    return ok;
}

/* Settles the speaker's fate, or leaves one recording out. */
static bool try_once(struct candidate *it, bool replace, struct error *err)
{
    const size_t least = it->import->mode == MODE_FREE ? 1 : ENROLMENT_MIN_TAKES;
    while (it->count < ENROLMENT_MAX_TAKES && it->next < it->speaker->count)
        it->rows[it->count++] = it->speaker->rows[it->next++];
    if (it->count < least) {
        char detail[80];
        snprintf(detail, sizeof detail, "%zu of %zu are left, and it takes %zu", it->count,
                 it->speaker->count, least);
        it->result->fate = IMPORT_REFUSED;
        return it->count == 0 || note(it, SIZE_MAX, "too_few_recordings", detail, err);
    }
    struct takes takes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < it->count; i++)
        ok = read_take(&takes.items[takes.count++], it, it->rows[i], err);
    if (ok) {
        ok = send_takes(it, &takes, replace, err);
    } else {
        ok = blame(it, it->rows[takes.count - 1], "unreadable", err);
        leave_out(it, takes.count - 1);
    }
    takes_free(&takes);
    return ok;
}

/* Asking first spares a second run the reading of every file. */
static bool look_up(struct candidate *it, struct error *err)
{
    Viv__V1__SpeakerRef request = VIV__V1__SPEAKER_REF__INIT;
    request.speaker = (char *)it->speaker->name;
    const void *reply = NULL;
    if (!client_call(&reply, it->client, "Speakers/GetSpeaker", &request.base,
                     &viv__v1__speaker__descriptor, err))
        return err->code == ERROR_NOT_FOUND || err->code == ERROR_INVALID;
    const Viv__V1__Speaker *known = reply;
    const enum mode mode = it->import->mode;
    if (mode == MODE_FREE     ? known->free_takes
        : mode == MODE_DIGITS ? known->digit_takes
                              : known->takes)
        it->result->fate = IMPORT_PRESENT;
    return true;
}

static bool join_groups(struct candidate *it, struct error *err)
{
    const char *joined = "";
    for (size_t i = 0; i < it->speaker->count; i++) {
        const char *group = import_cell(it->import, it->speaker->rows[i], IMPORT_GROUP);
        if (!*group || strcmp(group, joined) == 0)
            continue;
        if (!group_join(it->client, joined = group, it->speaker->name, err) &&
            !blame(it, SIZE_MAX, "not_in_group", err))
            return false;
    }
    return true;
}

bool import_speaker(struct import_result *out, const struct import *import,
                    const struct group *speaker, bool replace, struct client *client,
                    struct error *err)
{
    struct candidate it = {import, speaker, out, client, .count = 0};
    bool ok = replace || look_up(&it, err);
    if (!*speaker->name) {
        out->fate = IMPORT_REFUSED;
        for (size_t i = 0; ok && i < speaker->count; i++)
            ok = note(&it, speaker->rows[i], "no_speaker", "the row names no speaker", err);
    }
    while (ok && out->fate == IMPORT_NOT_TRIED)
        ok = try_once(&it, replace, err);
    ok = ok && (out->fate == IMPORT_REFUSED || join_groups(&it, err));
    if (!ok)
        out->fate = IMPORT_NOT_TRIED;
    return ok;
}
