#include "daemon/settings.h"

#include "daemon/leg_rtp.h"
#include "daemon/rpc.h"

bool settings_read(struct config *out, struct settings_source source, struct error *err)
{
    config_default(out);
    return (!source.file || config_read(out, source.file, err)) &&
           (!source.state || config_set(out, "state", source.state, err)) &&
           (!source.listen || config_set(out, "listen", source.listen, err));
}

void settings_apply_to_log(const struct config *config)
{
    log_set_level(config->log_level);
    log_set_json(config->log_json);
}

void settings_plan_ports(struct port_plan out[SETTINGS_PORTS], struct config *config,
                         const struct certificates *certificates)
{
    const struct peers *peers = &config->allowed_peers;
    const struct port_plan plans[SETTINGS_PORTS] = {
        {&grpc_protocol, &config->listen, &certificates->grpc, NULL,
         "tls_certificate and tls_key, with grpc_tls on"},
        {&audiosocket_protocol, &config->audiosocket_listen, NULL, peers, "allowed_peers"},
        {&fastagi_protocol, &config->fastagi_listen, NULL, peers, "allowed_peers"},
        {&websocket_protocol, &config->websocket_listen, &certificates->web, peers,
         "tls_certificate and tls_key, or allowed_peers"},
    };
    memcpy(out, plans, sizeof plans);
}

static bool check_monitor_port(struct config *config, union address *address, const char *name,
                               struct error *err)
{
    const struct port_plan plan = {&(struct protocol){.name = name}, address, NULL,
                                   &config->monitor_peers, "monitor_peers"};
    return !address_is_set(address) || listener_check(&plan, err);
}

bool settings_check_ports(struct config *config, struct error *err)
{
    struct certificates certificates = {0};
    struct port_plan plans[SETTINGS_PORTS];
    settings_plan_ports(plans, config, &certificates);
    bool ok = certificates_load(&certificates, config, err);
    for (size_t i = 0; ok && i < SETTINGS_PORTS; i++)
        ok = !address_is_set(plans[i].address) || listener_check(&plans[i], err);
    certificates_release(&certificates);
    return ok && check_monitor_port(config, &config->monitor_listen, "HTTP", err) &&
           check_monitor_port(config, &config->agent_listen, "the agent check", err) &&
           (!address_is_set(&config->rtp_listen) || rtp_check_address(config, err));
}
