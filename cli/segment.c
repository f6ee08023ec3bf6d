/* viv segment: a recording's speech, silence and speaker turns. */
#include "call/segments.h"
#include "cli/commands.h"
#include "cli/line.h"
#include "cli/output.h"

#include <stdlib.h>

static const char *const sounds[] = {
    [SOUND_SILENCE] = "silence", [SOUND_SPEECH] = "speech", [SOUND_OTHER] = "other"};

static void print_table(struct segments segments)
{
    puts("   start       end  sound    speaker");
    for (const struct segment *s = segments.at; s < segments.at + segments.count; s++) {
        printf("%8.2f  %8.2f  %s", s->start_ms / 1000.0, s->end_ms / 1000.0, sounds[s->sound]);
        if (s->speaker)
            printf("   %u", s->speaker);
        putchar('\n');
    }
}

static bool print_json(struct segments segments, struct error *err)
{
    json_t *list = json_array();
    for (const struct segment *s = segments.at; s < segments.at + segments.count; s++)
        json_array_append_new(list,
                              json_pack("{s:i, s:i, s:s, s:o*}", "start_ms", s->start_ms, "end_ms",
                                        s->end_ms, "sound", sounds[s->sound], "speaker",
                                        s->speaker ? json_integer(s->speaker) : NULL));
    return output_json(json_pack("{s:o}", "segments", list), err);
}

bool command_segment(struct cli *cli, struct error *err)
{
    const char *side = NULL, *set = NULL;
    const struct flag flags[] = {
        line_side_flag(&side),
        {"models", "SET", "a model set's name or folder", .text = &set},
        {0},
    };
    const struct usage usage = {
        "segment FILE [OPTION]...",
        "Prints where a recording has speech, silence and other sound, in seconds, and\n"
        "numbers its speakers. A turn of a few seconds may go to the speaker\n"
        "before. It needs no daemon, and nobody need be enrolled.",
        "Example: viv segment call.wav",
        flags,
        1,
        1};
    struct line line;
    struct samples audio = {0};
    struct models *models = NULL;
    struct policy policy;
    struct segments segments = {0};
    bool ok = cli_parse(cli, &usage, err) && line_plain(&line, cli, side, err) &&
              audio_file_read(&audio, cli->operands.items[0], line.side, err) &&
              models_load(&models, set, err) && policy_default(&policy, models, err) &&
              segments_find(&segments, models, &policy, audio, err);
    if (ok && cli->json)
        ok = print_json(segments, err);
    else if (ok)
        print_table(segments);
    free(segments.at);
    models_free(models);
    free(audio.data);
    return ok;
}
