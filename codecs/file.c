#include "codecs/file.h"

#include "codecs/resampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MINUTES = 60, MAX_SAMPLES = MAX_MINUTES * 60 * SAMPLE_RATE, BLOCK = 4096 };

static const struct {
    const char *extension;
    int format, rate;
} headerless[] = {
    {".ulaw", SF_FORMAT_ULAW, 8000},
    {".ul", SF_FORMAT_ULAW, 8000},
    {".alaw", SF_FORMAT_ALAW, 8000},
    {".al", SF_FORMAT_ALAW, 8000},
    {".gsm", SF_FORMAT_GSM610, 8000},
    {".sln", SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE, 8000},
    {".sln16", SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE, 16000},
    {".sln48", SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE, 48000},
};

/* A file as libsndfile is shown it. */
struct view {
    int fd;
    sf_count_t unset_length; /* if not 0, where a length stands that is to read as the largest */
    bool endless;            /* it can't seek to the end, so it reads until it gets there */
    bool spent;              /* it has got there, perhaps in the middle of a frame */
};

struct collector {
    struct samples samples;
    size_t capacity;
    bool failed;
};

/* What libsndfile must be told about a file: nothing, if it has a header. */
static SF_INFO info_for(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT(headerless); i++)
        if (strcasecmp(extension, headerless[i].extension) == 0)
            return (SF_INFO){.format = SF_FORMAT_RAW | headerless[i].format,
                             .samplerate = headerless[i].rate,
                             .channels = 1};
    return (SF_INFO){0};
}

static bool open_file(int *fd, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "%m");
    if (S_ISDIR(status.st_mode))
        return FAIL(err, ERROR_INVALID, "is a folder, not an audio file");
    if (S_ISREG(status.st_mode) && status.st_size == 0)
        return FAIL(err, ERROR_INVALID, "the file is empty");
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || FAIL(err, ERROR_INVALID, "%m");
}

static sf_count_t view_length(void *context)
{
    struct stat status;
    return fstat(((struct view *)context)->fd, &status) == 0 ? status.st_size : -1;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *context)
{
    const struct view *view = context;
    return view->endless && whence == SEEK_END ? -1 : lseek(view->fd, offset, whence);
}

static sf_count_t view_tell(void *context)
{
    return view_seek(0, SEEK_CUR, context);
}

static sf_count_t view_read(void *out, sf_count_t size, void *context)
{
    struct view *view = context;
    const sf_count_t start = view_tell(context), count = read(view->fd, out, (size_t)size);
    view->spent = view->endless && count >= 0 && count < size;
    for (sf_count_t at = view->unset_length; view->unset_length && at < view->unset_length + 4;
         at++)
        if (at >= start && at < start + count)
            ((uint8_t *)out)[at - start] = UINT8_MAX;
    return count > 0 ? count : 0;
}

static bool open_sound(SNDFILE **out, SF_INFO *info, struct view *view, struct error *err)
{
    /* libsndfile keeps the reason for a failed open in a global. */
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

    SF_VIRTUAL_IO io = {view_length, view_seek, view_read, NULL, view_tell};
    pthread_mutex_lock(&opening);
    *out = view->endless || view->unset_length ? sf_open_virtual(&io, SFM_READ, info, view)
                                               : sf_open_fd(view->fd, SFM_READ, info, SF_FALSE);
    if (!*out && sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT)
        error_set(err, ERROR_INVALID,
                  "not a known audio format; convert it to WAV, or if it has no header, name it "
                  ".ulaw, .alaw, .sln, .sln16 or .gsm");
    else if (!*out)
        error_set(err, ERROR_INVALID, "broken audio file (%s)", sf_strerror(NULL));
    pthread_mutex_unlock(&opening);
    return *out != NULL;
}

static sf_count_t find_unset_length(int fd)
{
    static const char empty_chunk[8] = "data";
    char head[BLOCK * 4];
    const ssize_t size = pread(fd, head, sizeof head, 0);
    const char *chunk = size > 0 ? memmem(head, (size_t)size, empty_chunk, 8) : NULL;
    return chunk ? chunk + 4 - head : 0;
}

/* libsndfile stops at the length that it first found. A recorder that was stopped short leaves that
 * zero in a WAV header. For an MP3 with no index, it is a guess from the first frame's bit rate. */
static bool reopen_to_the_end(SNDFILE **sound, SF_INFO *info, struct view *view, struct error *err)
{
    const int container = info->format & SF_FORMAT_TYPEMASK;
    if (!info->frames && (container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX))
        view->unset_length = find_unset_length(view->fd);
    view->endless = container == SF_FORMAT_MPEG && info->seekable;
    if (!view->endless && !view->unset_length)
        return true;
    sf_close(*sound);
    lseek(view->fd, 0, SEEK_SET);
    *info = (SF_INFO){0};
    return open_sound(sound, info, view, err);
}

static bool too_long(struct error *err)
{
    return FAIL(err, ERROR_INVALID, "longer than the limit of %d minutes", MAX_MINUTES);
}

static bool check_layout(const SF_INFO *info, enum side side, struct error *err)
{
    if (info->channels > 2)
        return FAIL(err, ERROR_INVALID, "has %d channels; only mono and stereo are read",
                    info->channels);
    if (info->channels == 2 && side == SIDE_MONO)
        return FAIL(err, ERROR_INVALID, "is stereo: name the caller's side, left or right");
    const bool length_known = info->seekable && info->frames != SF_COUNT_MAX;
    if (length_known && info->frames > (sf_count_t)info->samplerate * MAX_MINUTES * 60)
        return too_long(err);
    return true;
}

static void collect(void *context, int16_t *samples, size_t count)
{
    struct collector *all = context;
    const size_t needed = all->samples.count + count;
    if (needed > all->capacity) {
        int16_t *grown = realloc(all->samples.data, 2 * needed * sizeof *grown);
        if (!grown) {
            all->failed = true;
            return;
        }
        all->samples.data = grown;
        all->capacity = 2 * needed;
    }
    memcpy(all->samples.data + all->samples.count, samples, count * sizeof *samples);
    all->samples.count = needed;
}

/* Float files may go past full scale, or hold NaN. */
static int16_t to_sample(float value)
{
    const float scaled = value * 32768;
    if (scaled >= INT16_MAX)
        return INT16_MAX;
    if (scaled <= INT16_MIN)
        return INT16_MIN;
    return (int16_t)(isnan(scaled) ? 0 : lrintf(scaled));
}

static bool read_side(struct collector *all, struct resampler *resampler, SNDFILE *sound,
                      const struct view *view, int channels, enum side side, struct error *err)
{
    const int channel = channels == 2 && side == SIDE_RIGHT;
    float frames[2 * BLOCK];
    int16_t block[BLOCK];
    for (sf_count_t count; (count = sf_readf_float(sound, frames, BLOCK)) > 0;) {
        for (sf_count_t i = 0; i < count; i++)
            block[i] = to_sample(frames[i * channels + channel]);
        if (!resampler_push(resampler, block, (size_t)count, err))
            return false;
        if (all->samples.count > MAX_SAMPLES)
            return too_long(err);
        if (sf_error(sound))
            break;
    }
    if (sf_error(sound) && !view->spent)
        return FAIL(err, ERROR_INVALID, "broken audio file (%s)", sf_strerror(sound));
    resampler_flush(resampler);
    if (all->failed)
        return FAIL_MEMORY(err);
    return all->samples.count || FAIL(err, ERROR_INVALID, "the file holds no audio");
}

bool audio_file_read(struct samples *out, const char *path, enum side side, struct error *err)
{
    SNDFILE *sound = NULL;
    SF_INFO info = info_for(path);
    struct view view = {.fd = -1};
    struct resampler resampler = {0};
    struct collector all = {0};
    const bool ok = open_file(&view.fd, path, err) && open_sound(&sound, &info, &view, err) &&
                    reopen_to_the_end(&sound, &info, &view, err) &&
                    check_layout(&info, side, err) &&
                    resampler_open(&resampler, (unsigned)info.samplerate, collect, &all, err) &&
                    read_side(&all, &resampler, sound, &view, info.channels, side, err);
    resampler_close(&resampler);
    if (sound)
        sf_close(sound);
    if (view.fd >= 0)
        close(view.fd);
    if (!ok) {
        free(all.samples.data);
        return FAIL_WITHIN(err, "%s", path);
    }
    int16_t *fitted = realloc(all.samples.data, all.samples.count * sizeof *fitted);
    *out = (struct samples){fitted ? fitted : all.samples.data, all.samples.count};
    return true;
}
