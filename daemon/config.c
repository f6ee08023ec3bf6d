#include "daemon/config.h"

#include "base/bytes.h"
#include "base/text.h"
#include "call/policy.h"
#include "store/store.h"

#include <confuse.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_PORT = 7330, MAX_FILE_SIZE = 1 << 20 };

enum kind {
    KIND_PATH,
    KIND_FILE, /* a path that must be readable, or nothing */
    KIND_DATABASE,
    KIND_NUMBER,
    KIND_SWITCH,
    KIND_ADDRESS,
    KIND_PORT, /* an address, or nothing */
    KIND_PEERS,
    KIND_RATE,
    KIND_SEARCH,
    KIND_LEVEL
};

struct setting {
    const char *name;
    size_t offset, size;
    enum kind kind;
    unsigned least, most;
    bool live; /* a reload may change it, since it is read from the daemon's at each use */
};

#define FIELD(field)                                                                               \
    .name = #field, .offset = offsetof(struct config, field),                                      \
    .size = sizeof((struct config *)0)->field

static const struct setting settings[] = {
    {FIELD(state), .kind = KIND_PATH},
    {FIELD(key_file), .kind = KIND_PATH},
    {FIELD(database), .kind = KIND_DATABASE},
    {FIELD(database_timeout_ms), KIND_NUMBER, 100, 600000},
    {FIELD(database_writers), KIND_NUMBER, 1, 64},
    {FIELD(listen), .kind = KIND_ADDRESS},
    {FIELD(log_level), .kind = KIND_LEVEL, .live = true},
    {FIELD(log_json), .kind = KIND_SWITCH, .live = true},
    {FIELD(log_calls), .kind = KIND_SWITCH, .live = true},
    {FIELD(model_set), .kind = KIND_PATH},
    {FIELD(calibration), .kind = KIND_FILE, .live = true},
    {FIELD(digit_calibration), .kind = KIND_FILE, .live = true},
    {FIELD(free_calibration), .kind = KIND_FILE, .live = true},
    {FIELD(fusion), .kind = KIND_FILE},
    {FIELD(embedding_model), .kind = KIND_FILE},
    {FIELD(embedding_threads), KIND_NUMBER, 1, 256},
    {FIELD(embedding_queue), KIND_NUMBER, 0, 100000, .live = true},
    {FIELD(dictionary), .kind = KIND_FILE},
    {FIELD(decoder), .kind = KIND_SEARCH, .live = true},
    {FIELD(false_accept_rate), .kind = KIND_RATE, .live = true},
    {FIELD(early_verdicts), .kind = KIND_SWITCH, .live = true},
    {FIELD(adapt), .kind = KIND_SWITCH, .live = true},
    {FIELD(adapt_hours), KIND_NUMBER, 0, 8760, .live = true},
    {FIELD(remember_attempts), .kind = KIND_SWITCH, .live = true},
    {FIELD(no_input_ms), KIND_NUMBER, 500, 60000, .live = true},
    {FIELD(end_silence_ms), KIND_NUMBER, 100, 5000, .live = true},
    {FIELD(max_call_ms), KIND_NUMBER, 1000, 60000, .live = true},
    {FIELD(talk_silence_ms), KIND_NUMBER, 1000, 600000},
    {FIELD(stall_ms), KIND_NUMBER, 100, 60000, .live = true},
    {FIELD(step_up), .kind = KIND_SWITCH, .live = true},
    {FIELD(single_answer), .kind = KIND_SWITCH, .live = true},
    {FIELD(step_ms), KIND_NUMBER, 100, 600000},
    {FIELD(automatic_enrolment_days), KIND_NUMBER, 1, 3650, .live = true},
    {FIELD(enrolment_days), KIND_NUMBER, 1, 3650, .live = true},
    {FIELD(require_consent), .kind = KIND_SWITCH, .live = true},
    {FIELD(idle_days), KIND_NUMBER, 0, 36500, .live = true},
    {FIELD(audit_days), KIND_NUMBER, 0, 36500, .live = true},
    {FIELD(rtp_listen), .kind = KIND_PORT},
    {FIELD(audiosocket_listen), .kind = KIND_PORT},
    {FIELD(fastagi_listen), .kind = KIND_PORT},
    {FIELD(websocket_listen), .kind = KIND_PORT},
    {FIELD(tls_certificate), .kind = KIND_FILE, .live = true},
    {FIELD(tls_key), .kind = KIND_FILE, .live = true},
    {FIELD(tls_client_ca), .kind = KIND_FILE, .live = true},
    {FIELD(websocket_client_ca), .kind = KIND_FILE, .live = true},
    {FIELD(grpc_tls), .kind = KIND_SWITCH},
    {FIELD(websocket_tls), .kind = KIND_SWITCH},
    {FIELD(allowed_peers), .kind = KIND_PEERS, .live = true},
    {FIELD(handshake_ms), KIND_NUMBER, 100, 60000, .live = true},
    {FIELD(idle_ms), KIND_NUMBER, 100, 86400000, .live = true},
    {FIELD(token_rate), KIND_NUMBER, 1, 1000000, .live = true},
    {FIELD(lockout_failures), KIND_NUMBER, 0, 1000, .live = true},
    {FIELD(lockout_ms), KIND_NUMBER, 100, 86400000, .live = true},
    {FIELD(lockout_max_ms), KIND_NUMBER, 100, 2592000000, .live = true},
    {FIELD(rtp_ports), KIND_NUMBER, 1, 65535},
    {FIELD(join_ms), KIND_NUMBER, 100, 600000},
    {FIELD(group_cache_mb), KIND_NUMBER, 0, 65536},
    {FIELD(loops), KIND_NUMBER, 0, 256},
    {FIELD(workers), KIND_NUMBER, 0, 1024},
    {FIELD(batch_ms), KIND_NUMBER, 1, 100},
    {FIELD(max_channels), KIND_NUMBER, 1, 1000000, .live = true},
    {FIELD(max_connections), KIND_NUMBER, 1, 1000000, .live = true},
    {FIELD(max_load_percent), KIND_NUMBER, 0, 100, .live = true},
    {FIELD(bulk_nice), KIND_NUMBER, 0, 19},
    {FIELD(monitor_listen), .kind = KIND_PORT},
    {FIELD(agent_listen), .kind = KIND_PORT},
    {FIELD(monitor_peers), .kind = KIND_PEERS, .live = true},
    {FIELD(drain_notice_ms), KIND_NUMBER, 0, 600000, .live = true},
    {FIELD(drain_ms), KIND_NUMBER, 0, 600000, .live = true},
};

void config_default(struct config *config)
{
    *config = (struct config){
        .listen.v4 = {.sin_family = AF_INET,
                      .sin_port = htons(DEFAULT_PORT),
                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)},
        .database_timeout_ms = 3000,
        .database_writers = 4,
        .log_level = LEVEL_INFO,
        .embedding_threads = 1,
        .embedding_queue = 32,
        .decoder = SEARCH_SEQUENTIAL,
        .early_verdicts = true,
        .adapt = true,
        .adapt_hours = 24,
        .remember_attempts = true,
        .stall_ms = 5000,
        .step_up = true,
        .step_ms = 60000,
        .enrolment_days = 7,
        .automatic_enrolment_days = 180,
        .grpc_tls = true,
        .websocket_tls = true,
        .handshake_ms = 10000,
        .idle_ms = 1800000,
        .token_rate = 20000,
        .lockout_failures = 5,
        .lockout_ms = 300000,
        .lockout_max_ms = 86400000,
        .rtp_ports = 10000,
        .join_ms = 60000,
        .group_cache_mb = 256,
        .batch_ms = 20,
        .max_channels = 5000,
        .max_connections = 20000,
        .max_load_percent = 80,
        .bulk_nice = 5,
        .drain_ms = 15000,
    };
}

unsigned config_least_questions(const struct config *config)
{
    return config->single_answer ? 1 : 2;
}

static bool parse_number(unsigned *out, const struct setting *setting, const char *text,
                         struct error *err)
{
    char *end;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < setting->least || number > setting->most)
        return FAIL(err, ERROR_INVALID, "\"%s\" is not a whole number from %u to %u", text,
                    setting->least, setting->most);
    *out = (unsigned)number;
    return true;
}

static bool parse(void *out, const struct setting *setting, const char *text, struct error *err)
{
    switch (setting->kind) {
    case KIND_FILE:
        if (*text && access(text, R_OK) != 0)
            return FAIL_ERRNO(err, text);
        /* fall through */
    case KIND_PATH:
        return snprintf(out, PATH_MAX, "%s", text) < PATH_MAX ||
               FAIL(err, ERROR_INVALID, "the path is too long");
    case KIND_DATABASE:
        return store_check_address(text, err) &&
               (snprintf(out, PATH_MAX, "%s", text) < PATH_MAX ||
                FAIL(err, ERROR_INVALID, "the connection string is too long"));
    case KIND_NUMBER:
        return parse_number(out, setting, text, err);
    case KIND_SWITCH:
        *(bool *)out = cfg_parse_boolean(text) == cfg_true;
        return cfg_parse_boolean(text) != CFG_FAIL ||
               FAIL(err, ERROR_INVALID, "\"%s\" is neither true nor false", text);
    case KIND_ADDRESS:
        return address_resolve(out, text, err);
    case KIND_PORT:
        return !*text || address_resolve(out, text, err);
    case KIND_PEERS:
        return peers_parse(out, text, err);
    case KIND_RATE:
        return policy_parse_rate(out, text, err);
    case KIND_SEARCH:
        return search_parse(out, text, err);
    case KIND_LEVEL:
        return log_parse_level(out, text, err);
    }
    return FAIL(err, ERROR_INTERNAL, "the setting is of no known kind");
}

bool config_set(struct config *config, const char *name, const char *value, struct error *err)
{
    for (const struct setting *setting = settings; setting < settings + COUNT(settings); setting++)
        if (!strcmp(setting->name, name))
            return parse((char *)config + setting->offset, setting, value, err) ||
                   FAIL_WITHIN(err, "%s", name);
    return FAIL(err, ERROR_INVALID, "there is no setting named %s", name);
}

static bool differs(const struct setting *setting, const struct config *a, const struct config *b)
{
    const char *in_a = (const char *)a + setting->offset, *in_b = (const char *)b + setting->offset;
    const bool is_text =
        setting->kind == KIND_PATH || setting->kind == KIND_FILE || setting->kind == KIND_DATABASE;
    return (is_text ? strcmp(in_a, in_b) : memcmp(in_a, in_b, setting->size)) != 0;
}

void config_take_live(struct config *config, const struct config *from)
{
    for (const struct setting *setting = settings; setting < settings + COUNT(settings); setting++)
        if (setting->live)
            memcpy((char *)config + setting->offset, (const char *)from + setting->offset,
                   setting->size);
}

bool config_name_changes(char names[CONFIG_NAMES_SIZE], const struct config *a,
                         const struct config *b, bool live)
{
    *names = '\0';
    for (const struct setting *setting = settings; setting < settings + COUNT(settings);
         setting++) {
        const size_t used = strlen(names);
        if (setting->live == live && differs(setting, a, b))
            snprintf(names + used, CONFIG_NAMES_SIZE - used, "%s%s", used ? ", " : "",
                     setting->name);
    }
    return *names;
}

/* libConfuse's messages quote the line, which may hold a password, and don't say what to do. */
static void keep_quiet(cfg_t *parser, const char *format, va_list args)
{
    (void)parser, (void)format, (void)args;
}

static bool blame_syntax(const char *line, struct error *err)
{
    const int size = (int)strcspn(line, " \t=:");
    for (const struct setting *setting = settings; setting < settings + COUNT(settings); setting++)
        if (!strncasecmp(line, setting->name, (size_t)size) && !setting->name[size])
            return FAIL(err, ERROR_INVALID,
                        "expected %s = VALUE, in quotes if it is empty or has a space or any of "
                        ",#()+=",
                        setting->name);
    return FAIL(err, ERROR_INVALID, "there is no setting named %.*s", size, line);
}

/* libConfuse would take the rest of such a value for a comment, and cut a path short. */
static bool has_bare_hash(const char *line)
{
    const char *mark = strpbrk(line, "#\"'");
    return mark && *mark == '#' && !strchr(" \t", mark[-1]);
}

/* One line at a time, because libConfuse 3.3 counts each comment as three lines. `seen` has the
 * line on which each setting was made. */
static bool read_line(struct config *config, const char *line, unsigned number, unsigned *seen,
                      struct error *err)
{
    cfg_opt_t options[COUNT(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT(settings); i++)
        options[i] = (cfg_opt_t)CFG_STR(settings[i].name, NULL, CFGF_NODEFAULT);
    cfg_t *parser = cfg_init(options, CFGF_NOCASE);
    if (!parser)
        return FAIL_MEMORY(err);
    cfg_set_error_function(parser, keep_quiet);
    bool ok = (!has_bare_hash(line) && cfg_parse_buf(parser, line) == CFG_SUCCESS) ||
              blame_syntax(line, err);
    bool found = false;
    for (size_t i = 0; ok && i < COUNT(settings); i++) {
        const char *name = settings[i].name;
        if (cfg_size(parser, name) == 0)
            continue;
        ok = seen[i] ? FAIL(err, ERROR_INVALID, "%s was already set on line %u", name, seen[i])
                     : config_set(config, name, cfg_getstr(parser, name), err);
        seen[i] = number;
        found = true;
    }
    cfg_free(parser);
    return ok && (found || FAIL(err, ERROR_INVALID, "expected NAME = VALUE, or a # comment"));
}

bool config_read(struct config *config, const char *path, struct error *err)
{
    char *text;
    if (!text_read(&text, path, MAX_FILE_SIZE, err))
        return false;
    unsigned seen[COUNT(settings)] = {0}, number = 0;
    bool ok = true;
    for (char *rest = text; ok && rest;) {
        const char *line = text_trim(strsep(&rest, "\n"));
        number++;
        ok = !*line || *line == '#' || read_line(config, line, number, seen, err);
    }
    free(text);
    return ok || FAIL_WITHIN(err, "%s:%u", path, number);
}
