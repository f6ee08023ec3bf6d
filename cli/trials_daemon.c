/* Runs a corpus through a daemon, in a scratch tenant, with several calls in flight. */
#include "cli/client.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/trials.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_IN_FLIGHT = 256, CALLS_PER_WORKER = 32 };

struct run;

/* Takes in the reply for a row of a list. */
typedef bool receiver(struct run *run, struct request *request, size_t row, struct error *err);

struct run {
    struct trials *trials;
    struct client *client;
    const Viv__V1__Token *tenant;
    struct progress progress;
    /* A ring, whose replies are taken in the order of their requests. */
    struct flight {
        struct request *request;
        size_t row;
        receiver *receive;
    } flights[MAX_IN_FLIGHT];
    size_t window, started, landed;
};

static bool land_until(struct run *run, size_t in_flight, struct error *err)
{
    while (run->started - run->landed > in_flight) {
        struct flight *flight = &run->flights[run->landed++ % MAX_IN_FLIGHT];
        if (!flight->receive(run, flight->request, flight->row, err))
            return false;
        request_free(flight->request);
        flight->request = NULL;
        progress_step(&run->progress, 1);
    }
    return true;
}

static bool launch(struct run *run, const char *method, const ProtobufCMessage *message, size_t row,
                   receiver *receive, struct error *err)
{
    if (!land_until(run, run->window - 1, err))
        return false;
    struct flight *flight = &run->flights[run->started++ % MAX_IN_FLIGHT];
    *flight = (struct flight){.row = row, .receive = receive};
    return request_start(&flight->request, run->client, method, message, REQUEST_PATIENT, err);
}

char *trials_speaker_id(char id[SPEAKER_SIZE], size_t voiceprint)
{
    snprintf(id, SPEAKER_SIZE, "voiceprint-%zu", voiceprint);
    return id;
}

static bool receive_enrolment(struct run *run, struct request *request, size_t row,
                              struct error *err)
{
    const void *reply = NULL;
    return request_reply(&reply, request, &viv__v1__enrolment__descriptor, err) ||
           FAIL_AT_ROW(run->trials->corpus.takes, row, err);
}

static bool enrol(struct run *run, size_t index, struct error *err)
{
    const struct corpus *corpus = &run->trials->corpus;
    const struct group *voiceprint = &corpus->voiceprints.items[index];
    struct takes takes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < voiceprint->count; i++) {
        struct recording *take = &takes.items[takes.count++];
        ok = trials_send_take(&take->payloads, run->trials, voiceprint->rows[i], err) &&
             trials_transcript(&take->transcript, run->trials, corpus->takes, voiceprint->rows[i],
                               err) &&
             recording_wrap(take, err);
        if (run->trials->mode == MODE_DIGITS)
            take->message.text =
                (char *)table_cell(corpus->takes, voiceprint->rows[i], CORPUS_TEXT);
    }
    const size_t row = trials_phrase_row(run->trials, voiceprint);
    char id[SPEAKER_SIZE];
    Viv__V1__Profile profile = VIV__V1__PROFILE__INIT;
    profile.speaker = trials_speaker_id(id, index);
    profile.mode = message_mode(run->trials->mode);
    if (run->trials->mode == MODE_PHRASE)
        profile.text = (char *)table_cell(corpus->takes, row, CORPUS_TEXT);
    const Viv__V1__EnrollRequest request = message_enroll(&profile, &takes);
    ok = ok && launch(run, "Verifier/Enroll", &request.base, row, receive_enrolment, err);
    takes_free(&takes);
    return ok;
}

static bool receive_outcome(struct run *run, struct request *request, size_t row, struct error *err)
{
    const void *reply = NULL;
    if (!request_reply(&reply, request, &viv__v1__outcome__descriptor, err))
        return FAIL_AT_ROW(run->trials->corpus.trials, row, err);
    run->trials->outcomes[row] = message_outcome(reply);
    return true;
}

static bool try_recording(struct run *run, size_t index, struct error *err)
{
    const struct corpus *corpus = &run->trials->corpus;
    const struct group *group = &corpus->recordings.items[index];
    struct recording recording = {0};
    bool ok = trials_send_trial(&recording.payloads, run->trials, group->rows[0], err) &&
              recording_wrap(&recording, err);
    for (size_t i = 0; ok && i < group->count; i++) {
        const size_t row = group->rows[i];
        char id[SPEAKER_SIZE];
        Viv__V1__VerifyRequest request =
            message_verify(trials_speaker_id(id, corpus->labels[row].voiceprint), &recording,
                           run->trials->options->false_accept);
        Viv__V1__Trial trial = VIV__V1__TRIAL__INIT;
        trial.mode = message_mode(run->trials->mode);
        trial.text = (char *)table_cell(corpus->trials, row, CORPUS_TEXT);
        request.trial = run->trials->mode == MODE_PHRASE ? NULL : &trial;
        ok = trials_transcript(&request.transcript, run->trials, corpus->trials, row, err) &&
             launch(run, "Verifier/Verify", &request.base, row, receive_outcome, err);
        free(request.transcript);
    }
    recording_free(&recording);
    return ok;
}

static bool run_stage(struct run *run, const char *label, size_t steps, size_t rounds,
                      bool (*round)(struct run *, size_t, struct error *), struct error *err)
{
    progress_start(&run->progress, run->trials->cli, label, steps);
    bool ok = true;
    for (size_t i = 0; ok && i < rounds; i++)
        ok = round(run, i, err);
    ok = ok && land_until(run, 0, err);
    progress_end(&run->progress);
    return ok;
}

/* Enough calls to keep the workers busy while audit rows wait for the disk, and at most half of
 * the free channels. */
static bool choose_window(struct run *run, struct error *err)
{
    const Viv__V1__Empty empty = VIV__V1__EMPTY__INIT;
    const void *reply = NULL;
    if (!client_call(&reply, run->client, "Operations/GetCapacity", &empty.base,
                     &viv__v1__capacity__descriptor, err))
        return false;
    const Viv__V1__Capacity *capacity = reply;
    run->window = 1;
    while (run->window < MAX_IN_FLIGHT &&
           run->window < CALLS_PER_WORKER * (size_t)capacity->workers &&
           capacity->channels_in_use + 2 * (run->window + 1) <= capacity->channel_limit)
        run->window++;
    return true;
}

static bool enter_tenant(struct request **tenant, struct run *run, struct error *err)
{
    Viv__V1__ScratchTenantRequest request = VIV__V1__SCRATCH_TENANT_REQUEST__INIT;
    if (run->trials->options->decoder)
        request.decoder = (char *)run->trials->options->decoder;
    request.load = run->trials->load != NULL;
    request.loopback_ports = request.load && !run->trials->cli->server;
    const void *reply = NULL;
    if (!request_start(tenant, run->client, "Operations/OpenScratchTenant", &request.base,
                       REQUEST_HELD, err) ||
        !request_reply(&reply, *tenant, &viv__v1__token__descriptor, err))
        return FAIL_WITHIN(err, "cannot make a scratch tenant");
    run->tenant = reply;
    client_use_token(run->client, run->tenant->token);
    return true;
}

bool trials_run_in_daemon(struct trials *trials, struct error *err)
{
    const struct corpus *corpus = &trials->corpus;
    const size_t voiceprints = trials_enrolments(trials);
    struct run run = {.trials = trials};
    struct request *tenant = NULL; /* after a failure, hanging up removes it */
    const bool ok = client_open(&run.client, trials->cli, err) && choose_window(&run, err) &&
                    enter_tenant(&tenant, &run, err) &&
                    run_stage(&run, "enrolling", voiceprints, voiceprints, enrol, err) &&
                    (trials->load ? trials->load(trials->context, run.tenant, err)
                                  : run_stage(&run, "verifying", corpus->trial_count,
                                              corpus->recordings.count, try_recording, err)) &&
                    request_end(tenant, err);
    for (size_t i = 0; i < MAX_IN_FLIGHT; i++)
        request_free(run.flights[i].request);
    request_free(tenant);
    client_free(run.client);
    return ok;
}
