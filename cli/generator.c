/* The generator's options, and the corpus as packets. */
#include "cli/caller.h"
#include "cli/messages.h"
#include "cli/parallel.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MAX_SPEECHES = 2000, USUAL_PACKET_MS = 20, MAX_PACKET_MS = 120 };

struct job {
    struct generator generator;
    size_t *rows; /* of the trials, by speech */
    generator_user *use;
    void *context;
};

void generator_flags(struct flag flags[GENERATOR_FLAG_COUNT], struct generator_options *options)
{
    const struct flag all[GENERATOR_FLAG_COUNT] = {
        {"via", "NAME", "grpc (the default), rtp, audiosocket or websocket", .text = &options->via},
        {"codec", "NAME", "ulaw (the default), alaw or opus", .text = &options->trials.codec},
        {"packet-ms", "MS", "the audio in a packet, from 10 to 120 (default: 20)",
         .count = &options->packet_ms},
        {"bitrate", "KBPS", "for Opus (default: 12)", .number = &options->trials.bitrate},
        {"mode", "MODE", "what callers say, as for eval (default: phrase)",
         .text = &options->trials.mode},
        line_side_flag(&options->trials.side),
    };
    memcpy(flags, all, sizeof all);
}

static bool read_options(struct generator *out, struct cli *cli,
                         const struct generator_options *options, struct error *err)
{
    static const struct carrier *const carriers[] = {&carrier_grpc, &carrier_rtp,
                                                     &carrier_audiosocket, &carrier_websocket};
    static const char *const codecs[] = {"ulaw", "alaw", "opus"};
    static const Viv__V1__Encoding encodings[] = {VIV__V1__ENCODING__ULAW, VIV__V1__ENCODING__ALAW,
                                                  VIV__V1__ENCODING__OPUS};
    const char *names[COUNT(carriers)], *named = options->trials.codec;
    for (size_t i = 0; i < COUNT(carriers); i++)
        names[i] = carriers[i]->name;
    size_t via = 0, codec = 0;
    if ((options->via && !cli_choose(&via, cli, "--via", options->via, names, COUNT(names), err)) ||
        (named && !cli_choose(&codec, cli, "--codec", named, codecs, COUNT(codecs), err)))
        return false;
    const unsigned packet_ms = options->packet_ms ? options->packet_ms : USUAL_PACKET_MS;
    *out = (struct generator){.cli = cli,
                              .carrier = carriers[via],
                              .format = VIV__V1__AUDIO_FORMAT__INIT,
                              .codec = codecs[codec],
                              .packet_ms = packet_ms};
    out->format.encoding = encodings[codec];
    if (packet_ms < 10 || packet_ms > MAX_PACKET_MS)
        return FAIL_USAGE(cli, err, "--packet-ms lies between 10 and %d", MAX_PACKET_MS);
    return encodings[codec] != VIV__V1__ENCODING__OPUS || packet_ms == 10 || packet_ms % 20 == 0 ||
           FAIL_USAGE(cli, err, "Opus needs a --packet-ms of 10, or a multiple of 20");
}

static bool frame_payloads(struct speech *speech, const struct generator *generator,
                           const struct payloads *payloads, struct error *err)
{
    const struct carrier *carrier = generator->carrier;
    const size_t packet_samples = (size_t)generator->packet_ms * SAMPLES_PER_MS;
    struct samples linear = {0};
    bool ok = !carrier->linear || payloads_decode(&linear, payloads, err);
    for (size_t i = 0; i < linear.count; i++)
        linear.data[i] = (int16_t)htole16(linear.data[i]);
    speech->count = carrier->linear ? linear.count / packet_samples : payloads->count;
    speech->starts = calloc(speech->count + 1, sizeof *speech->starts);
    ok = ok && (speech->starts || FAIL_MEMORY(err));
    for (size_t i = 0; ok && i < speech->count; i++) {
        struct bytes payload = payloads->items[i];
        if (carrier->linear)
            payload = (struct bytes){(uint8_t *)(linear.data + i * packet_samples),
                                     packet_samples * sizeof *linear.data};
        ok = carrier->frame(&speech->packets, payload) || FAIL_MEMORY(err);
        speech->starts[i + 1] = speech->packets.size;
    }
    free(linear.data);
    return ok;
}

static bool make_speech(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    const struct job *job = context;
    const struct trials *trials = &job->generator.trials;
    const size_t row = job->rows[index];
    struct speech *speech = &job->generator.speeches[index];
    trials_speaker_id(speech->speaker, trials->corpus.labels[row].voiceprint);
    viv__v1__trial__init(&speech->trial);
    if (trials->mode != MODE_PHRASE) {
        speech->trial.mode = message_mode(trials->mode);
        speech->trial.text = (char *)table_cell(trials->corpus.trials, row, CORPUS_TEXT);
    }
    struct payloads payloads;
    const bool ok = trials_send_trial(&payloads, trials, row, err) &&
                    frame_payloads(speech, &job->generator, &payloads, err);
    payloads_free(&payloads);
    return ok;
}

/* The genuine trials, or those of no known kind, thinned evenly if they are very many. */
static bool make_speeches(struct job *job, struct error *err)
{
    struct generator *generator = &job->generator;
    const struct corpus *corpus = &generator->trials.corpus;
    job->rows = calloc(corpus->trial_count, sizeof *job->rows);
    generator->speeches = calloc(MAX_SPEECHES, sizeof *generator->speeches);
    if (!job->rows || !generator->speeches)
        return FAIL_MEMORY(err);
    size_t count = 0;
    for (int kind = KIND_TARGET; !count && kind >= KIND_UNLABELLED; kind--)
        for (size_t row = 0; row < corpus->trial_count; row++)
            if (corpus->labels[row].kind == (enum kind)kind)
                job->rows[count++] = row;
    if (!count)
        return FAIL(err, ERROR_INVALID, "the corpus has no target trials");
    generator->speech_count = count < MAX_SPEECHES ? count : MAX_SPEECHES;
    for (size_t i = 0; i < generator->speech_count; i++)
        job->rows[i] = job->rows[i * count / generator->speech_count];
    generator->trials.trial_line.packet_ms = generator->packet_ms;
    return parallel_for(generator->speech_count, generator->cli->jobs, make_speech, job, err);
}

static bool in_tenant(void *context, const Viv__V1__Token *tenant, struct error *err)
{
    struct job *job = context;
    struct generator *generator = &job->generator;
    generator->tenant = tenant;
    const bool ok =
        client_open(&generator->admin, generator->cli, err) &&
        (!generator->carrier->find_port || generator->carrier->find_port(generator, err)) &&
        job->use(generator, job->context, err);
    client_free(generator->admin);
    return ok;
}

/* Some carriers have a socket for each call. */
static void allow_all_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool generator_with(struct cli *cli, const struct generator_options *options, const char *corpus,
                    generator_user *use, void *context, struct error *err)
{
    struct job job = {.use = use, .context = context};
    struct generator *generator = &job.generator;
    struct trial_options trial_options = options->trials;
    if (!read_options(generator, cli, options, err))
        return false;
    allow_all_files();
    trial_options.codec = generator->codec;
    bool ok = trials_prepare(&generator->trials, cli, &trial_options, corpus, err) &&
              make_speeches(&job, err);
    generator->trials.load = in_tenant;
    generator->trials.context = &job;
    ok = ok && trials_run_in_daemon(&generator->trials, err);
    for (size_t i = 0; i < generator->speech_count; i++) {
        buffer_release(&generator->speeches[i].packets);
        free(generator->speeches[i].starts);
    }
    free(generator->speeches);
    free(job.rows);
    trials_free(&generator->trials);
    return ok;
}
