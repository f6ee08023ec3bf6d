/* The encodings that gRPC adds to HTTP/2, and safe unpacking of its messages. Any thread may call.
 */
#ifndef CHANNELS_GRPC_WIRE_H
#define CHANNELS_GRPC_WIRE_H

#include "base/buffer.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>
#include <stdalign.h>

/* Each message follows a compression flag and a 32-bit big-endian length. */
enum { GRPC_PREFIX_SIZE = 5 };

/* Appends the prefix and the message. False means out of memory. */
bool grpc_frame(struct buffer *out, const ProtobufCMessage *message);

/* Reads a grpc-timeout header, such as "250m", rounding up to milliseconds. */
bool grpc_parse_timeout(int64_t *ms, const char *text);

/* Percent-encodes a grpc-message header. `out` has room for three times the text, and a NUL. */
void grpc_escape(char *out, const char *text);

/* An unpacked message and its memory. A packet of audio fits in `room` and allocates nothing. */
struct grpc_message {
    ProtobufCMessage *message;
    size_t used, budget;
    struct grpc_block *blocks;
    alignas(max_align_t) uint8_t room[8 << 10];
};

/* Unpacks into a bounded amount of memory, and checks that strings are UTF-8 with no NUL.
 * `out` needs no initialising. Release it whatever the result. */
bool grpc_unpack(struct grpc_message *out, const ProtobufCMessageDescriptor *type,
                 const uint8_t *data, size_t size, struct error *err);
void grpc_message_release(struct grpc_message *message);

#endif
