/* The operator's settings. etc/vivd.conf describes each. A plain value. */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include "base/log.h"
#include "daemon/peers.h"
#include "engine/search.h"

#include <limits.h>

/* An empty path or a zero leaves the choice to whoever reads it. A port with no address is off. */
struct config {
    char state[PATH_MAX], key_file[PATH_MAX];
    char database[PATH_MAX]; /* it may hold a password */
    unsigned database_timeout_ms, database_writers;
    union address listen;
    enum log_level log_level;
    bool log_json, log_calls;

    char model_set[PATH_MAX], dictionary[PATH_MAX];
    char calibration[PATH_MAX], digit_calibration[PATH_MAX], free_calibration[PATH_MAX];
    char fusion[PATH_MAX], embedding_model[PATH_MAX];
    unsigned embedding_threads, embedding_queue;
    enum search decoder;
    double false_accept_rate;
    bool early_verdicts, adapt, remember_attempts;
    unsigned adapt_hours;
    unsigned no_input_ms, end_silence_ms, max_call_ms, talk_silence_ms, stall_ms;
    bool step_up, single_answer;
    bool require_consent;
    unsigned idle_days, audit_days;
    unsigned step_ms, enrolment_days, automatic_enrolment_days;

    union address rtp_listen, audiosocket_listen, fastagi_listen, websocket_listen;
    unsigned rtp_ports, join_ms;

    char tls_certificate[PATH_MAX], tls_key[PATH_MAX];
    char tls_client_ca[PATH_MAX], websocket_client_ca[PATH_MAX];
    bool grpc_tls, websocket_tls;
    struct peers allowed_peers;
    unsigned handshake_ms, idle_ms, token_rate;
    unsigned lockout_failures, lockout_ms, lockout_max_ms;

    unsigned group_cache_mb;
    unsigned loops, workers, batch_ms, max_channels, max_connections, drain_ms;
    unsigned max_load_percent, bulk_nice, drain_notice_ms;

    union address monitor_listen, agent_listen;
    struct peers monitor_peers;
};

void config_default(struct config *config);

/* How many questions a speaker needs, to be verified by them. */
unsigned config_least_questions(const struct config *config);

/* Applies a file's settings. An error names the line. */
bool config_read(struct config *config, const char *path, struct error *err);

/* Applies one setting, by its name in the file. */
bool config_set(struct config *config, const char *name, const char *value, struct error *err);

/* Copies the settings that can change while the daemon runs. */
void config_take_live(struct config *config, const struct config *from);

/* Lists the settings that differ, among those that can so change, or those that can't. False if
 * there are none. */
enum { CONFIG_NAMES_SIZE = 800 };
bool config_name_changes(char names[CONFIG_NAMES_SIZE], const struct config *a,
                         const struct config *b, bool live);

#endif
