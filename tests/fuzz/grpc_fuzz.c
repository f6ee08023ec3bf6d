/* An input that starts with "P" is a client's HTTP/2, preface and all. Any other is one request's
 * body, which is cut into frames here, and must arrive as exactly the messages that it holds. */
#include "base/random.h"
#include "channels/grpc.h"
#include "channels/grpc_wire.h"
#include "tests/fuzz/fuzz.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0"
#define FIELDS                                                                                     \
    "\x83\x86\x04\x02/m\x01\x01h\x0f\x10\x10"                                                      \
    "application/grpc"
#define HEADERS(stream) "\0\0\x1c\x01\x04\0\0\0" stream FIELDS

enum { MAX_MESSAGE = 1000 };

/* Each call sends its messages back. */
struct echo {
    struct grpc_stream *stream; /* NULL if the place is free */
    struct server *server;
};

struct server {
    struct grpc *grpc;
    struct echo calls[4];
    struct buffer heard; /* messages, with their prefixes */
    size_t ends, losses;
};

void fuzz_start(void)
{
    PLANT("\0\0\0\0\x03xyz\0\0\0\0\0\0\0\0\0\x01z");
    PLANT(PREFACE HEADERS("\x01") "\0\0\x08\0\x01\0\0\0\x01\0\0\0\0\x03xyz");
    PLANT(PREFACE HEADERS("\x01") HEADERS("\x03") "\0\0\x06\0\0\0\0\0\x03\0\0\0\0\x01z"
                                                  "\0\0\x04\x08\0\0\0\0\x03\0\0\x10\0"
                                                  "\0\0\x04\x03\0\0\0\0\x01\0\0\0\x08"
                                                  "\0\0\x06\x04\0\0\0\0\0\0\x04\0\0\0\x02"
                                                  "\0\0\x08\x07\0\0\0\0\0\0\0\0\0\0\0\0\0");
    PLANT(PREFACE "\0\0\x39\x01\x05\0\0\0\x01" FIELDS "\0\x0cgrpc-timeout\x04"
                  "250m\x0f\x08\x07"
                  "Bearer ");
    plant_words("application/grpc+proto|99999999H|1n|\x82");
}

static void ignore(void *context)
{
    (void)context;
}

static void on_open(void *context, struct grpc_stream *stream, const struct grpc_headers *headers)
{
    struct server *server = context;
    require(headers->timeout_ms >= -1 && strlen(headers->path) < sizeof headers->path);
    for (struct echo *call = server->calls; call < server->calls + COUNT(server->calls); call++) {
        if (!call->stream && strcmp(headers->path, "/m") == 0) {
            *call = (struct echo){stream, server};
            grpc_adopt(stream, call, MAX_MESSAGE);
            return;
        }
    }
    struct error err;
    error_set(&err, ERROR_UNIMPLEMENTED, "%s %s", headers->path, headers->authorization);
    grpc_finish(stream, &err);
}

static void on_message(void *owner, const uint8_t *data, size_t size)
{
    struct echo *call = owner;
    struct buffer *heard = &call->server->heard;
    require(call->stream && size <= MAX_MESSAGE);
    const size_t start = heard->size;
    append(heard, (uint8_t[]){0, 0, 0, (uint8_t)(size >> 8), (uint8_t)size}, GRPC_PREFIX_SIZE);
    append(heard, data, size);
    grpc_send_framed(call->stream, heard->data + start, heard->size - start);
    grpc_pause(call->stream, size % 2);
}

static void on_end(void *owner)
{
    struct echo *call = owner;
    require(call->stream);
    grpc_finish(call->stream, NULL);
    call->stream = NULL;
    call->server->ends++;
}

static void on_lost(void *owner)
{
    struct echo *call = owner;
    require(call->stream);
    call->stream = NULL;
    call->server->losses++;
}

/* Resumes the calls, and reads until the server has no more to say. */
static bool respond(struct server *server)
{
    struct error err = {0};
    const uint8_t *data;
    for (size_t size = 1; size;) {
        for (size_t i = 0; i < COUNT(server->calls); i++)
            if (server->calls[i].stream)
                grpc_pause(server->calls[i].stream, false);
        if (!explained(grpc_output(server->grpc, &data, &size, &err), &err))
            return false;
    }
    return !grpc_is_over(server->grpc);
}

static void serve(struct server *server, struct bytes input)
{
    static const struct grpc_handler handler = {ignore,     on_open, ignore,
                                                on_message, on_end,  on_lost};
    struct error err = {0};
    require_ok(grpc_new(&server->grpc, &handler, server, &err));
    uint64_t seed = seed_of(input);
    for (bool ok = true; ok && input.size;) {
        const struct bytes piece = take_piece(&input, &seed);
        ok = explained(grpc_receive(server->grpc, piece.data, piece.size, &err), &err) &&
             ((input.size && random_next(&seed) % 2) || respond(server));
    }
    require(grpc_weight(server->grpc) < 1 << 24); /* it would wrap if it were miscounted */
    grpc_free(server->grpc);
    for (size_t i = 0; i < COUNT(server->calls); i++)
        require(!server->calls[i].stream);
}

/* The size of the sound messages at the start of a body. */
static size_t sound_part(struct bytes body)
{
    size_t at = 0;
    while (body.size - at >= GRPC_PREFIX_SIZE && !memcmp(body.data + at, "\0\0\0", 3)) {
        const size_t size = (size_t)body.data[at + 3] << 8 | body.data[at + 4];
        if (size > MAX_MESSAGE || size > body.size - at - GRPC_PREFIX_SIZE)
            break;
        at += GRPC_PREFIX_SIZE + size;
    }
    return at;
}

static void serve_body(struct server *server, struct bytes body)
{
    static const char opening[] = PREFACE HEADERS("\x01"), closing[] = "\0\0\0\0\x01\0\0\0\x01";
    struct buffer stream = {0};
    append(&stream, opening, sizeof opening - 1);
    uint64_t seed = seed_of(body);
    for (struct bytes rest = body; rest.size;) {
        const struct bytes piece = take_piece(&rest, &seed);
        append(&stream, (uint8_t[]){0, 0, (uint8_t)piece.size, 0, 0, 0, 0, 0, 1}, 9);
        append(&stream, piece.data, piece.size);
    }
    append(&stream, closing, sizeof closing - 1);
    serve(server, bytes_of(&stream));
    buffer_release(&stream);

    const struct bytes sound = {body.data, sound_part(body)};
    require(same_bytes(bytes_of(&server->heard), sound));
    require(server->ends == (sound.size == body.size) && server->ends + server->losses == 1);
}

void fuzz_one(struct bytes input)
{
    struct server server = {0};
    if (input.size && input.data[0] == 'P')
        serve(&server, input);
    else
        serve_body(&server, take_bytes(&input, 10000)); /* within the windows both ways */
    buffer_release(&server.heard);
}
