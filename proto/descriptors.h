/* What protoc says of each .proto file, for reflection: protobuf-c keeps none of it. */
#ifndef PROTO_DESCRIPTORS_H
#define PROTO_DESCRIPTORS_H

#include <stddef.h>
#include <stdint.h>

/* Each file has a package of its own, and imports nothing. */
struct proto_file {
    const char *name, *package;
    const uint8_t *descriptor; /* a packed FileDescriptorProto */
    size_t size;
};

/* Ends with a NULL name. */
extern const struct proto_file proto_files[];

#endif
