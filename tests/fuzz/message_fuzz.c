/* The input's first byte picks an RPC, and the rest is its request. */
#include "channels/grpc_wire.h"
#include "proto/viv/v1/viv.pb-c.h"
#include "tests/fuzz/fuzz.h"

static const ProtobufCMessageDescriptor *types[256];
static size_t type_count;

static void append_varint(struct buffer *out, size_t value)
{
    for (; value >= 0x80; value >>= 7)
        append(out, &(uint8_t){(uint8_t)value | 0x80}, 1);
    append(out, &(uint8_t){(uint8_t)value}, 1);
}

/* A message with every field. */
/* NOLINTNEXTLINE(misc-no-recursion): no message of ours contains itself */
static void append_example(struct buffer *out, const ProtobufCMessageDescriptor *type)
{
    enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };
    for (size_t i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *f = &type->fields[i];
        struct buffer value = {0};
        unsigned wire = SIZED;
        if (f->type == PROTOBUF_C_TYPE_MESSAGE) {
            append_example(&value, f->descriptor);
        } else if (f->type == PROTOBUF_C_TYPE_STRING || f->type == PROTOBUF_C_TYPE_BYTES) {
            append_text(&value, "né");
        } else {
            wire = f->type == PROTOBUF_C_TYPE_DOUBLE  ? FIXED64
                   : f->type == PROTOBUF_C_TYPE_FLOAT ? FIXED32
                                                      : VARINT;
            append(&value, "\x01\0\0\0\0\0\0\0", wire == FIXED64 ? 8 : wire == FIXED32 ? 4 : 1);
        }
        append_varint(out, f->id << 3 | wire);
        if (wire == SIZED)
            append_varint(out, value.size);
        append(out, value.data, value.size);
        buffer_release(&value);
    }
}

void fuzz_start(void)
{
    const ProtobufCServiceDescriptor *services[] = {
        &viv__v1__verifier__descriptor, &viv__v1__switches__descriptor,
        &viv__v1__speakers__descriptor, &viv__v1__records__descriptor,
        &viv__v1__groups__descriptor,   &viv__v1__operations__descriptor};
    for (size_t s = 0; s < COUNT(services); s++) {
        for (size_t m = 0; m < services[s]->n_methods; m++) {
            struct buffer seed = {0};
            append(&seed, &(uint8_t){(uint8_t)type_count}, 1);
            append_example(&seed, types[type_count++] = services[s]->methods[m].input);
            plant(seed.data, seed.size);
            buffer_release(&seed);
        }
    }
    plant_words("\xc0\x80|\xed\xa0\x80|\xf4\x90\x80\x80|\xff\xff\xff\xff\x0f");
}

/* What was accepted is accepted again once it has been packed, and is then the same. */
static void repack(const ProtobufCMessage *message)
{
    struct buffer first = {0}, second = {0};
    struct grpc_message again;
    struct error err;
    require(grpc_frame(&first, message));
    require_ok(grpc_unpack(&again, message->descriptor, first.data + GRPC_PREFIX_SIZE,
                           first.size - GRPC_PREFIX_SIZE, &err));
    require(grpc_frame(&second, again.message));
    require(same_bytes(bytes_of(&first), bytes_of(&second)));
    grpc_message_release(&again);
    buffer_release(&first);
    buffer_release(&second);
}

/* protobuf-c keeps an unknown field 0 if its tag is padded, but refuses it once packed. */
static bool may_have_field_zero(struct bytes message)
{
    for (size_t i = 1; i < message.size; i++)
        if (message.data[i - 1] >> 3 == 0x10 && message.data[i] == 0)
            return true;
    return false;
}

void fuzz_one(struct bytes input)
{
    const ProtobufCMessageDescriptor *type = types[take_number(&input, 1) % type_count];
    struct grpc_message request;
    struct error err = {0};
    if (explained(grpc_unpack(&request, type, input.data, input.size, &err), &err) &&
        !may_have_field_zero(input))
        repack(request.message);
    grpc_message_release(&request);
}
