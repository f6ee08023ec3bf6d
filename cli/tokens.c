/* viv tokens and viv tenants: who may use the daemon. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"

enum action { ACTION_LIST, ACTION_CREATE, ACTION_REMOVE, ACTIONS };

static const char *const roles[] = {"verify", "enrol", "monitor", "admin"};

static bool read_action(size_t *action, struct cli *cli, const struct usage *usage,
                        const char *const names[ACTIONS], struct error *err)
{
    *action = ACTION_LIST;
    return cli_parse_client(cli, usage, err) &&
           (!cli->operands.count ||
            cli_choose(action, cli, "the action", cli->operands.items[0], names, ACTIONS, err)) &&
           ((*action != ACTION_LIST) == (cli->operands.count == 2) ||
            FAIL_USAGE(cli, err, "%s takes %s argument", names[*action],
                       *action == ACTION_LIST ? "no" : "one"));
}

static const char *text_of(const json_t *row, const char *key)
{
    const char *text = json_string_value(json_object_get(row, key));
    return text ? text : "";
}

/* ---- Tokens ---- */

static json_t *token_json(const Viv__V1__Token *token)
{
    const size_t role = (size_t)token->role - 1;
    return json_pack("{s:s*, s:s, s:s, s:s, s:s, s:o}", "token",
                     *token->token ? token->token : NULL, "id", token->id, "tenant", token->tenant,
                     "role", role < COUNT(roles) ? roles[role] : "unknown", "label", token->label,
                     "created_at", time_json(token->created_at));
}

/* The token alone goes to standard output, so that it can be sent straight to a file. */
static bool make_token(const struct cli *cli, struct client *client, const char *method,
                       const ProtobufCMessage *request, struct error *err)
{
    const void *reply = NULL;
    if (!client_call(&reply, client, method, request, &viv__v1__token__descriptor, err))
        return false;
    const Viv__V1__Token *token = reply;
    if (cli->json)
        return output_json(token_json(token), err);
    output_plain(stdout, token->token);
    putchar('\n');
    if (!cli->quiet)
        fprintf(stderr, "Its id is %.12s. The token is not shown again.\n", token->id);
    return true;
}

static bool list_tokens(const struct cli *cli, struct client *client, const char *tenant,
                        struct error *err)
{
    Viv__V1__TenantRef request = VIV__V1__TENANT_REF__INIT;
    request.tenant = (char *)tenant;
    const void *reply = NULL;
    if (!client_call(&reply, client, "Operations/ListTokens", &request.base,
                     &viv__v1__token_list__descriptor, err))
        return false;
    const Viv__V1__TokenList *list = reply;
    json_t *rows = json_array();
    for (size_t i = 0; i < list->n_tokens; i++)
        json_array_append_new(rows, token_json(list->tokens[i]));
    if (cli->json)
        return output_json(json_pack("{s:o}", "tokens", rows), err);
    puts("id            role     created     label");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        printf("%-12.12s  %-7s  %.10s  ", text_of(row, "id"), text_of(row, "role"),
               text_of(row, "created_at"));
        output_plain(stdout, text_of(row, "label"));
        putchar('\n');
    }
    json_decref(rows);
    return true;
}

static bool remove_one(const struct cli *cli, struct client *client, const char *method,
                       const ProtobufCMessage *request, const char *done, struct error *err)
{
    const void *reply = NULL;
    return client_call(&reply, client, method, request, &viv__v1__empty__descriptor, err) &&
           output_fields(json_pack("{s:o}", done, output_string(cli->operands.items[1])), cli->json,
                         err);
}

bool command_tokens(struct cli *cli, struct error *err)
{
    static const char *const actions[ACTIONS] = {"list", "create", "revoke"};
    const char *tenant = "", *label = "";
    const struct flag flags[] = {
        {"tenant", "NAME", "for the operator: act on this tenant's tokens", .text = &tenant},
        {"label", "TEXT", "with create: a note of who has the token", .text = &label},
        {0},
    };
    const struct usage usage = {
        "tokens [ACTION [ARGUMENT]] [OPTION]...",
        "Looks after a tenant's tokens. It takes an admin's token.\n\n"
        "Actions:\n"
        "  list         list them by id (the default)\n"
        "  create ROLE  print a new one, for verify, enrol, monitor or admin\n"
        "  revoke ID    refuse it from now on, and end its calls and tickets",
        "Example: viv --state /var/lib/vivd tokens create verify --label ivr >ivr.token",
        flags,
        0,
        2};
    size_t action, role = 0;
    struct client *client = NULL;
    if (!read_action(&action, cli, &usage, actions, err) ||
        (action == ACTION_CREATE &&
         !cli_choose(&role, cli, "the role", cli->operands.items[1], roles, COUNT(roles), err)) ||
        !client_open(&client, cli, err))
        return false;
    bool ok;
    if (action == ACTION_LIST) {
        ok = list_tokens(cli, client, tenant, err);
    } else if (action == ACTION_CREATE) {
        Viv__V1__CreateTokenRequest request = VIV__V1__CREATE_TOKEN_REQUEST__INIT;
        request.tenant = (char *)tenant;
        request.role = (Viv__V1__Role)(role + 1);
        request.label = (char *)label;
        ok = make_token(cli, client, "Operations/CreateToken", &request.base, err);
    } else {
        Viv__V1__RevokeTokenRequest request = VIV__V1__REVOKE_TOKEN_REQUEST__INIT;
        request.tenant = (char *)tenant;
        request.id = cli->operands.items[1];
        ok = remove_one(cli, client, "Operations/RevokeToken", &request.base, "revoked", err);
    }
    client_free(client);
    return ok;
}

/* ---- Tenants ---- */

static bool fetch_tenants(json_t *rows, struct client *client, struct error *err)
{
    Viv__V1__ListTenantsRequest request = VIV__V1__LIST_TENANTS_REQUEST__INIT;
    do {
        const void *reply = NULL;
        if (!client_call(&reply, client, "Operations/ListTenants", &request.base,
                         &viv__v1__tenant_page__descriptor, err))
            return false;
        const Viv__V1__TenantPage *page = reply;
        for (size_t i = 0; i < page->n_tenants; i++) {
            const Viv__V1__Tenant *tenant = page->tenants[i];
            if (json_array_append_new(rows, json_pack("{s:s, s:o, s:b}", "name", tenant->name,
                                                      "created_at", time_json(tenant->created_at),
                                                      "scratch", tenant->scratch)))
                return FAIL_MEMORY(err);
        }
        request.page_token = page->next_page_token;
    } while (*request.page_token);
    return true;
}

static bool list_tenants(const struct cli *cli, struct client *client, struct error *err)
{
    json_t *rows = json_array();
    bool ok = fetch_tenants(rows, client, err);
    if (ok && cli->json)
        ok = output_json(json_pack("{s:O}", "tenants", rows), err);
    else if (ok)
        puts("created     name");
    for (size_t i = 0; ok && !cli->json && i < json_array_size(rows); i++) {
        printf("%.10s  ", text_of(json_array_get(rows, i), "created_at"));
        output_plain(stdout, text_of(json_array_get(rows, i), "name"));
        putchar('\n');
    }
    json_decref(rows);
    return ok;
}

bool command_tenants(struct cli *cli, struct error *err)
{
    static const char *const actions[ACTIONS] = {"list", "create", "delete"};
    bool sure = false;
    const struct flag flags[] = {{"yes", NULL, "with delete: go ahead", .on = &sure}, {0}};
    const struct usage usage = {
        "tenants [ACTION [NAME]] [OPTION]...",
        "Looks after tenants, none of which can see another. It takes the operator's\n"
        "token, such as the one in the state folder.\n\n"
        "Actions:\n"
        "  list         list them (the default)\n"
        "  create NAME  make one, and print its first admin token\n"
        "  delete NAME  erase its speakers, tokens and audit trail",
        "Example: viv --state /var/lib/vivd tenants create savings >savings.token",
        flags,
        0,
        2};
    size_t action;
    struct client *client = NULL;
    if (!read_action(&action, cli, &usage, actions, err))
        return false;
    if (action == ACTION_REMOVE && !sure)
        return FAIL_USAGE(cli, err, "this erases all of the tenant's speakers for good: add --yes");
    Viv__V1__TenantRef request = VIV__V1__TENANT_REF__INIT;
    if (action != ACTION_LIST)
        request.tenant = cli->operands.items[1];
    const bool ok =
        client_open(&client, cli, err) &&
        (action == ACTION_LIST ? list_tenants(cli, client, err)
         : action == ACTION_CREATE
             ? make_token(cli, client, "Operations/CreateTenant", &request.base, err)
             : remove_one(cli, client, "Operations/DeleteTenant", &request.base, "deleted", err));
    client_free(client);
    return ok;
}
