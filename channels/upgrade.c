#include "channels/upgrade.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { KEY_LENGTH = 24 };

static const char separators[] = ", \t";

static bool list_has(const char *list, const char *word)
{
    for (size_t length; *(list += strspn(list, separators)); list += length) {
        length = strcspn(list, separators);
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
    }
    return false;
}

bool upgrade_parse(struct upgrade *out, char *request, struct error *err)
{
    char *rest = NULL;
    char *line = strtok_r(request, "\r\n", &rest);
    const char *method = strsep(&line, " ");
    *out = (struct upgrade){.target = strsep(&line, " "), .key = ""};
    if (!method || !line || strcmp(method, "GET") != 0)
        return FAIL(err, ERROR_INVALID, "not an HTTP GET request");

    bool websocket = false;
    bool version = false;
    size_t offers = 0;
    while ((line = strtok_r(NULL, "\r\n", &rest))) {
        const char *name = strsep(&line, ":");
        if (!line)
            return FAIL(err, ERROR_INVALID, "a malformed HTTP header");
        line += strspn(line, separators);
        if (strcasecmp(name, "Upgrade") == 0)
            websocket = list_has(line, "websocket");
        else if (strcasecmp(name, "Sec-WebSocket-Version") == 0)
            version = list_has(line, "13");
        else if (strcasecmp(name, "Sec-WebSocket-Key") == 0)
            out->key = strsep(&line, separators);
        else if (strcasecmp(name, "Sec-WebSocket-Protocol") == 0 &&
                 offers < COUNT(out->subprotocols))
            out->subprotocols[offers++] = line;
    }
    return (websocket && version && strlen(out->key) == KEY_LENGTH) ||
           FAIL(err, ERROR_INVALID, "not a request for WebSocket version 13");
}

bool upgrade_offers(const struct upgrade *upgrade, const char *subprotocol)
{
    for (size_t i = 0; i < COUNT(upgrade->subprotocols) && upgrade->subprotocols[i]; i++)
        if (list_has(upgrade->subprotocols[i], subprotocol))
            return true;
    return false;
}

void upgrade_accept(char reply[UPGRADE_REPLY_SIZE], const struct upgrade *upgrade,
                    const char *subprotocol)
{
    char salted[128];
    uint8_t hash[SHA_DIGEST_LENGTH] = {0};
    uint8_t proof[2 * SHA_DIGEST_LENGTH];
    snprintf(salted, sizeof salted, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", upgrade->key);
    SHA1((const uint8_t *)salted, strlen(salted), hash);
    EVP_EncodeBlock(proof, hash, sizeof hash);
    snprintf(reply, UPGRADE_REPLY_SIZE,
             "HTTP/1.1 101 Switching Protocols\r\n"
             "Upgrade: websocket\r\n"
             "Connection: Upgrade\r\n"
             "Sec-WebSocket-Accept: %s%s%s\r\n\r\n",
             (const char *)proof, subprotocol ? "\r\nSec-WebSocket-Protocol: " : "",
             subprotocol ? subprotocol : "");
}

static const char *status_of(enum error_code code)
{
    switch (code) {
    case ERROR_INVALID:
        return "400 Bad Request";
    case ERROR_UNIMPLEMENTED:
        return "404 Not Found";
    case ERROR_EXHAUSTED:
    case ERROR_UNAVAILABLE:
        return "503 Service Unavailable";
    default:
        return "403 Forbidden";
    }
}

void upgrade_refuse(char reply[UPGRADE_REPLY_SIZE], const struct error *err)
{
    char retry[32] = "";
    if (error_retry_ms(err))
        snprintf(retry, sizeof retry, "Retry-After: %u\r\n", (error_retry_ms(err) + 999) / 1000);
    snprintf(reply, UPGRADE_REPLY_SIZE,
             "HTTP/1.1 %s\r\n%s"
             "Connection: close\r\n"
             "Content-Type: text/plain; charset=utf-8\r\n"
             "X-Content-Type-Options: nosniff\r\n"
             "Sec-WebSocket-Version: 13\r\n"
             "Content-Length: %zu\r\n\r\n%s\n",
             status_of(err->code), retry, strlen(err->message) + 1, err->message);
}
