/* The shipped voice network against a plain reading of its file, with no rounding of units. */
#include "engine/models.h"
#include "engine/network.h"
#include "engine/pack.h"
#include "tests/testing.h"

enum { MOST_FRAMES = 41, MOST_UNITS = MOST_FRAMES * BANDS * 16, MOST_OUTPUTS = 512 };

struct image {
    int rows, columns, channels;
    float at[MOST_UNITS];
};

struct shape {
    int rows, columns, stride, dilation;
    int above, before; /* zeros around the image */
};

static float unit(const struct image *image, int row, int column, int channel)
{
    if (row < 0 || row >= image->rows || column < 0 || column >= image->columns)
        return 0;
    return image->at[(row * image->columns + column) * image->channels + channel];
}

/* The file's next layer, as a convolution. */
static void apply(struct image *out, struct reader *file, const struct image *in, struct shape s)
{
    uint32_t size[2];
    float bias[MOST_OUTPUTS], step[MOST_OUTPUTS];
    UNPACK(file, size);
    assert_int_equal(size[0], s.rows * s.columns * in->channels);
    unpack_floats(file, bias, size[1]);
    unpack_floats(file, step, size[1]);
    out->rows = (in->rows + 2 * s.above - (s.rows - 1) * s.dilation - 1) / s.stride + 1;
    out->columns = (in->columns + 2 * s.before - s.columns) / s.stride + 1;
    out->channels = (int)size[1];
    for (int place = 0; place < out->rows * out->columns; place++)
        memcpy(out->at + (size_t)place * size[1], bias, size[1] * sizeof *bias);
    for (int i = 0; i < (int)size[0]; i++) {
        int8_t codes[MOST_OUTPUTS];
        unpack(file, codes, size[1]);
        const int down = i / in->channels / s.columns * s.dilation - s.above;
        const int across = i / in->channels % s.columns - s.before;
        for (int place = 0; place < out->rows * out->columns; place++) {
            const float x = unit(in, place / out->columns * s.stride + down,
                                 place % out->columns * s.stride + across, i % in->channels);
            for (int o = 0; x != 0 && o < out->channels; o++)
                out->at[place * out->channels + o] += x * (float)codes[o] * step[o];
        }
    }
}

static void pool(struct image *out, const struct image *in)
{
    *out = (struct image){.rows = 1, .columns = 1, .channels = 2 * in->channels};
    for (int c = 0; c < in->channels; c++) {
        float variance = 0;
        for (int row = 0; row < in->rows; row++)
            out->at[c] += unit(in, row, 0, c) / (float)in->rows;
        for (int row = 0; row < in->rows; row++)
            variance += powf(unit(in, row, 0, c) - out->at[c], 2) / (float)in->rows;
        out->at[in->channels + c] = sqrtf(fmaxf(variance, 1e-4F));
    }
}

static struct embedding reference(struct bytes bytes, struct image *x)
{
    enum shortcut { NONE, INSIDE, OUTSIDE }; /* where the input is added: of the rectifier */
    static const struct {
        struct shape shape;
        enum shortcut shortcut;
    } layers[] = {
        {{6, 8, 2, 1, 2, 3}, NONE},    {{3, 3, 1, 1, 1, 1}, INSIDE},  {{3, 3, 2, 1, 1, 1}, NONE},
        {{3, 3, 1, 1, 1, 1}, INSIDE},  {{3, 3, 1, 1, 1, 1}, INSIDE},  {{1, 10, 1, 1, 0, 0}, NONE},
        {{3, 1, 1, 1, 1, 0}, OUTSIDE}, {{3, 1, 1, 2, 2, 0}, OUTSIDE}, {{1, 1, 1, 1, 0, 0}, NONE}};
    static struct image y;
    struct reader file = {bytes, false};
    unpack_tag(&file, "vivn");
    for (size_t i = 0; i < COUNT(layers); i++) {
        apply(&y, &file, x, layers[i].shape);
        for (int u = 0; u < y.rows * y.columns * y.channels; u++)
            y.at[u] = fmaxf(y.at[u] + (layers[i].shortcut == INSIDE ? x->at[u] : 0), 0) +
                      (layers[i].shortcut == OUTSIDE ? x->at[u] : 0);
        *x = y;
    }
    pool(&y, x);
    apply(x, &file, &y, (struct shape){1, 1, 1, 1, 0, 0});
    assert_int_equal(file.rest.size, 0);
    struct embedding embedding;
    memcpy(embedding.at, x->at, sizeof embedding.at);
    embedding_normalise(&embedding);
    return embedding;
}

static void compare_every_length(void)
{
    struct models *models;
    struct network *network;
    struct error err;
    char path[PATH_MAX];
    assert_ok(models_load(&models, NULL, &err));
    snprintf(path, sizeof path, "%s/network", models_folder(models));
    const struct bytes file = test_read_file(path);
    assert_ok(network_read(&network, file, &err));

    static struct frame frames[MOST_FRAMES];
    static struct image bands;
    bool speech[MOST_FRAMES];
    memset(speech, true, sizeof speech);
    uint32_t seed = 1;
    const int lengths[] = {6, 7, 8, 9, MOST_FRAMES};
    struct embedding found;
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const int length = lengths[i];
        bands = (struct image){.rows = length, .columns = BANDS, .channels = 1};
        for (int band = 0; band < BANDS; band++) {
            float mean = 0;
            for (int t = 0; t < length; t++) {
                frames[t].bands[band] = (int16_t)(test_random(&seed) % (6 * LOG_SCALE));
                mean += (float)frames[t].bands[band] / (float)length;
            }
            for (int t = 0; t < length; t++)
                bands.at[t * BANDS + band] = ((float)frames[t].bands[band] - mean) / LOG_SCALE;
        }
        const struct frames heard = {frames, (size_t)length};
        assert_ok(network_embed(&found, network, heard, speech, &err));
        const struct embedding expected = reference(file, &bands);
        assert_float_equal(embedding_dot(&found, &expected), 1, 0.002);
    }
    assert_fails(network_embed(&found, network, (struct frames){frames, 5}, speech, &err),
                 ERROR_INVALID, "too little speech");
    network_free(network);
    free(file.data);
    models_free(models);
}

static void every_level_matches_the_plain_network(void **state)
{
    (void)state;
    for (size_t level = 0; kernels_level(level); level++) {
        setenv("VIV_KERNELS", kernels_level(level)->name, true);
        compare_every_length();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_level_matches_the_plain_network)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
