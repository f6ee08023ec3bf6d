#include "call/transcript.h"

#include "engine/tokens.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

/* The text is counted afresh once it has grown by this fraction, so the work stays linear. */
enum { GROWTH = 8 };

bool transcript_load_fusion(struct fusion *out, const struct models *models, const char *path,
                            struct error *err)
{
    char own[PATH_MAX];
    snprintf(own, sizeof own, "%s/fusion", models_folder(models));
    *out = (struct fusion){0};
    return (!path && access(own, F_OK)) || fusion_load(out, path ? path : own, err);
}

bool transcript_check(const char *text, size_t size, size_t earlier, struct error *err)
{
    if (earlier + size > TRANSCRIPT_MAX_BYTES)
        return FAIL(err, ERROR_INVALID, "the transcript is over %d bytes", TRANSCRIPT_MAX_BYTES);
    return tokens_check(text, size, err);
}

bool transcript_add(struct transcript *transcript, const char *text, size_t size, struct error *err)
{
    return transcript_check(text, size, transcript->text.size, err) &&
           (buffer_append(&transcript->text, text, size) || FAIL_MEMORY(err));
}

bool transcript_weigh(struct transcript *transcript, bool last, struct error *err)
{
    if (!transcript || !transcript->claimed || !transcript->fusion->count)
        return true;
    const struct buffer *text = &transcript->text;
    const size_t scored = transcript->scored_size;
    if (text->size <= scored + (last ? 0 : scored / GROWTH))
        return true;
    struct bigrams heard;
    const bool ok = bigrams_count(&heard, (const char *)text->data, text->size, err);
    if (ok) {
        transcript->score = idiolect_score(transcript->background, transcript->claimed, &heard);
        transcript->scored_size = text->size;
        transcript->bigrams = heard.total;
    }
    bigrams_free(&heard);
    return ok;
}

unsigned transcript_bigrams(const struct transcript *transcript)
{
    return transcript && transcript->score.weight > 0 ? (unsigned)transcript->bigrams : 0;
}

double transcript_fuse(const struct transcript *transcript, double voice)
{
    if (!transcript_bigrams(transcript))
        return voice;
    return fusion_score(transcript->fusion, voice, idiolect_evidence(transcript->score),
                        transcript->score.weight);
}

void transcript_free(struct transcript *transcript)
{
    if (transcript->text.data)
        explicit_bzero(transcript->text.data, transcript->text.size);
    buffer_release(&transcript->text);
    *transcript = (struct transcript){0};
}
