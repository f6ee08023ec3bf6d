#include "base/text.h"
#include "engine/model_set.h"
#include "engine/phone_file.h"
#include "engine/pretrained.h"
#include "engine/talk.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Part of every set's identity. Raise it when the engine would build another voiceprint from the
 * same takes and models, so that stored ones are rebuilt. */
static const char engine_revision[] = "1";

static bool is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

/* A program that was never installed finds the shipped sets in its source tree. One that was looks
 * in its own prefix first, which may not be the one that it was built for. */
static const char *shipped_sets(char path[PATH_MAX])
{
    static const char beside[] = "/models", in_prefix[] = "/share/vivd/models";
    memset(path, 0, PATH_MAX);
    if (readlink("/proc/self/exe", path, PATH_MAX - sizeof in_prefix) < 0)
        return INSTALLED_MODELS;
    if (!strncmp(path, BUILD_FOLDER "/", sizeof BUILD_FOLDER) && is_folder(SOURCE_MODELS))
        return SOURCE_MODELS;
    char *name = strrchr(path, '/');
    memcpy(name, beside, sizeof beside); /* a built tree that has been moved */
    if (is_folder(path))
        return path;
    *name = '\0';
    char *bin = strrchr(path, '/');
    if (!bin || strcmp(bin, "/bin") != 0)
        return INSTALLED_MODELS;
    memcpy(bin, in_prefix, sizeof in_prefix);
    return is_folder(path) ? path : INSTALLED_MODELS;
}

static bool locate(struct models *models, const char *name, struct error *err)
{
    char path[PATH_MAX];
    const bool shipped = !strchr(name, '/') && (!strcmp(name, "default") || !is_folder(name));
    const int made = shipped ? asprintf(&models->folder, "%s/%s", shipped_sets(path), name)
                             : asprintf(&models->folder, "%s", name);
    if (made < 0) {
        models->folder = NULL;
        return FAIL_MEMORY(err);
    }
    return is_folder(models->folder) ||
           FAIL(err, ERROR_NOT_FOUND, "there is no model set at %s", models->folder);
}

typedef bool part_reader(struct models *models, struct bytes file, struct error *err);

static bool read_phones(struct models *models, struct bytes file, struct error *err)
{
    return phone_set_read(&models->phones, file, err);
}

static bool read_network(struct models *models, struct bytes file, struct error *err)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    if (!EVP_Digest(file.data, file.size, sum, NULL, EVP_sha256(), NULL))
        return FAIL_MEMORY(err);
    memcpy(&models->network_digest, sum, sizeof models->network_digest);
    return network_read(&models->network, file, err);
}

static bool read_world(struct models *models, struct bytes file, struct error *err)
{
    return world_read(&models->world, file, err);
}

static bool read_cohort(struct models *models, struct bytes file, struct error *err)
{
    return cohort_read(&models->cohort, file, models->network_digest, err);
}

enum { WORD_SIZE = 32 };

/* What a text file of one word says. */
static const char *read_word(char line[WORD_SIZE], struct bytes file)
{
    snprintf(line, WORD_SIZE, "%.*s", (int)(file.size < WORD_SIZE ? file.size : WORD_SIZE),
             file.size ? (const char *)file.data : "");
    return text_trim(line + (strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3));
}

static bool read_gmm_weight(struct models *models, struct bytes file, struct error *err)
{
    char line[WORD_SIZE];
    double weight;
    if (!text_number(&weight, read_word(line, file), err))
        return false;
    models->gmm_weight = (float)weight;
    return (weight >= 0 && weight <= 100) ||
           FAIL(err, ERROR_INVALID, "the weight lies between 0 and 100");
}

static bool read_target(struct models *models, struct bytes file, struct error *err)
{
    char line[WORD_SIZE];
    const char *kind = read_word(line, file);
    models->whole_phrase = !strcasecmp(kind, "whole-phrase");
    if (!models->whole_phrase)
        return !strcasecmp(kind, "adapted") ||
               FAIL(err, ERROR_INVALID, "the kind of target is adapted or whole-phrase");
    if (models->phones->kind != CEPSTRA_LPC)
        return FAIL(err, ERROR_INVALID, "a whole-phrase target needs phones with LPC cepstra");
    spread_estimate(&models->spread, models->phones);
    return true;
}

static bool read_phone_network(struct models *models, struct bytes file, struct error *err)
{
    return phone_network_read(&models->phone_network, file, err);
}

/* One byte more is mapped, so that an empty file is no special case. */
static bool map_file(struct bytes *out, const char *path, struct error *err)
{
    struct stat status;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *data = fd < 0 || fstat(fd, &status)
                     ? MAP_FAILED
                     : mmap(NULL, (size_t)status.st_size + 1, PROT_READ, MAP_PRIVATE, fd, 0);
    const bool ok = data != MAP_FAILED || FAIL_ERRNO(err, path);
    if (ok)
        *out = (struct bytes){data, (size_t)status.st_size};
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool load_part(struct models *models, EVP_MD_CTX *digest, const char *name, bool required,
                      part_reader *read_part, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", models->folder, name);
    if (!required && access(path, F_OK) != 0)
        return true;
    struct bytes file;
    if (!map_file(&file, path, err))
        return false;
    const bool ok =
        (!digest || EVP_DigestUpdate(digest, file.data, file.size) || FAIL_MEMORY(err)) &&
        (read_part(models, file, err) || FAIL_WITHIN(err, "%s", path));
    munmap(file.data, file.size + 1);
    return ok;
}

static bool name_by(struct models *models, EVP_MD_CTX *digest, struct error *err)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    if (!EVP_DigestFinal(digest, sum, NULL))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < MODEL_ID_SIZE / 2; i++)
        snprintf(models->id + 2 * i, 3, "%02x", sum[i]);
    return true;
}

static bool load_parts(struct models *models, EVP_MD_CTX *digest, struct error *err)
{
    if (!EVP_DigestInit(digest, EVP_sha256()) ||
        !EVP_DigestUpdate(digest, engine_revision, sizeof engine_revision))
        return FAIL_MEMORY(err);
    if (!load_part(models, digest, "phones", true, read_phones, err) ||
        !load_part(models, digest, "target", false, read_target, err) ||
        !load_part(models, digest, "network", false, read_network, err) ||
        !load_part(models, digest, "ubm", false, read_world, err) ||
        !load_part(models, digest, "cohort", false, read_cohort, err) ||
        !load_part(models, NULL, "gmm-weight", false, read_gmm_weight, err) ||
        !load_part(models, NULL, "phone_network", false, read_phone_network, err))
        return false;
    return name_by(models, digest, err);
}

bool models_load(struct models **out, const char *path, struct error *err)
{
    struct models *models = calloc(1, sizeof *models);
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    const bool ok = ((models && digest) || FAIL_MEMORY(err)) &&
                    locate(models, path ? path : "default", err) && load_parts(models, digest, err);
    EVP_MD_CTX_free(digest);
    if (!ok)
        models_free(models);
    *out = ok ? models : NULL;
    return ok;
}

bool models_add_pretrained(struct models *models, const char *path, struct error *err)
{
    struct bytes file;
    if (!map_file(&file, path, err))
        return false;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    const bool digested = digest && EVP_DigestInit(digest, EVP_sha256()) &&
                          EVP_DigestUpdate(digest, models->id, MODEL_ID_SIZE) &&
                          EVP_DigestUpdate(digest, file.data, file.size);
    const bool ok =
        (digested || FAIL_MEMORY(err)) && name_by(models, digest, err) &&
        (pretrained_read(&models->pretrained, path, file, err) || FAIL_WITHIN(err, "%s", path));
    EVP_MD_CTX_free(digest);
    munmap(file.data, file.size + 1);
    return ok;
}

void models_free(struct models *models)
{
    if (!models)
        return;
    free(models->phones);
    network_free(models->network);
    phone_network_free(models->phone_network);
    free(models->world);
    free(models->cohort);
    pretrained_free(models->pretrained);
    free(models->folder);
    free(models);
}

const char *models_id(const struct models *models)
{
    return models->id;
}

unsigned models_network(const struct models *models)
{
    return (unsigned)(models->network_digest % 999999999) + 1;
}

const char *models_folder(const struct models *models)
{
    return models->folder;
}
