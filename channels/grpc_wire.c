#include "channels/grpc_wire.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* protobuf-c spends about 100 bytes on each field, however small: this allows some 40,000. */
enum { FIELD_BUDGET = 4 << 20 };

/* One allocation. Its size is the only record of a string's length on the wire. */
struct grpc_block {
    struct grpc_block *next;
    size_t size;
    alignas(max_align_t) uint8_t data[];
};

bool grpc_frame(struct buffer *out, const ProtobufCMessage *message)
{
    const size_t size = protobuf_c_message_get_packed_size(message);
    const uint32_t length = htonl((uint32_t)size);
    uint8_t *frame = buffer_extend(out, GRPC_PREFIX_SIZE + size);
    if (!frame)
        return false;
    frame[0] = 0;
    memcpy(frame + 1, &length, sizeof length);
    protobuf_c_message_pack(message, frame + GRPC_PREFIX_SIZE);
    return true;
}

bool grpc_parse_timeout(int64_t *ms, const char *text)
{
    static const char units[] = "HMSmun";
    static const int64_t times[] = {3600000, 60000, 1000, 1, 1, 1};
    static const int64_t per[] = {1, 1, 1, 1, 1000, 1000000};
    const size_t digits = strspn(text, "0123456789");
    if (digits < 1 || digits > 8 || strlen(text) != digits + 1)
        return false;
    const char *unit = strchr(units, text[digits]);
    if (!unit)
        return false;
    const ptrdiff_t i = unit - units;
    *ms = (strtoll(text, NULL, 10) * times[i] + per[i] - 1) / per[i];
    return true;
}

void grpc_escape(char *out, const char *text)
{
    for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
        const bool space_at_end = *c == ' ' && !c[1]; /* HTTP/2 forbids it */
        if (*c < ' ' || *c > '~' || *c == '%' || space_at_end)
            out += snprintf(out, sizeof "%00", "%%%02X", *c);
        else
            *out++ = (char)*c;
    }
    *out = '\0';
}

static void *allocate(void *context, size_t size)
{
    struct grpc_message *arena = context;
    const size_t unit = alignof(max_align_t);
    const size_t needed = sizeof(struct grpc_block) + (size + unit - 1) / unit * unit;
    if (needed >= arena->budget) {
        arena->budget = 0;
        return NULL;
    }
    arena->budget -= needed;

    struct grpc_block *block;
    if (needed <= sizeof arena->room - arena->used) {
        block = memset(arena->room + arena->used, 0, needed);
        arena->used += needed;
    } else {
        if (!(block = calloc(1, needed)))
            return NULL;
        block->next = arena->blocks;
        arena->blocks = block;
    }
    block->size = size;
    return block->data;
}

static void keep(void *context, void *pointer)
{
    (void)context;
    (void)pointer;
}

/* A NUL would silently turn one speaker's id into another's. */
static bool is_text(const char *string)
{
    const struct grpc_block *block = (const void *)(string - offsetof(struct grpc_block, data));
    const size_t length = block->size - 1;
    return strlen(string) == length &&
           utf8proc_decompose((const uint8_t *)string, (ssize_t)length, NULL, 0, 0) >= 0;
}

/* The values of a string or message field. */
static size_t field_values(const void *const **values, const ProtobufCMessage *message,
                           const ProtobufCFieldDescriptor *field)
{
    const void *member = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *values = *(const void *const *const *)member;
        return *(const size_t *)quantifier;
    }
    *values = member;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return 0;
    return **values && **values != field->default_value;
}

/* NOLINTNEXTLINE(misc-no-recursion): no message of ours contains itself */
static bool check_strings(const ProtobufCMessage *message, struct error *err)
{
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        const void *const *values;
        const size_t count = field_values(&values, message, field);
        for (size_t i = 0; i < count; i++) {
            if (field->type == PROTOBUF_C_TYPE_MESSAGE && !check_strings(values[i], err))
                return false;
            if (field->type == PROTOBUF_C_TYPE_STRING && !is_text(values[i]))
                return FAIL(err, ERROR_INVALID, "%s is not UTF-8 text", field->name);
        }
    }
    return true;
}

bool grpc_unpack(struct grpc_message *out, const ProtobufCMessageDescriptor *type,
                 const uint8_t *data, size_t size, struct error *err)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = out};
    out->used = 0;
    out->budget = size + FIELD_BUDGET;
    out->blocks = NULL;
    out->message = protobuf_c_message_unpack(type, &allocator, size, data);
    if (out->message)
        return check_strings(out->message, err);
    if (out->budget == 0)
        return FAIL(err, ERROR_EXHAUSTED, "the %s has too many fields", type->name);
    return FAIL(err, ERROR_INVALID, "the message is not a valid %s", type->name);
}

void grpc_message_release(struct grpc_message *message)
{
    while (message->blocks) {
        struct grpc_block *block = message->blocks;
        message->blocks = block->next;
        free(block);
    }
}
