/* The input is a connection's bytes. */
#include "tests/fuzz/listener.h"

#define UUID "\x01\0\x10ghijklmnopqrstuv"

void fuzz_start(void)
{
    PLANT(UUID "\x10\0\x08stuvwxyz\x03\0\x01#\x10\0\x02zz\0\0\0");
    PLANT(UUID "\x12\0\x08stuvwxyz\x40\0\x01z\xff\0\x01\x01");
}

void fuzz_one(struct bytes input)
{
    require(listen_to_stream(&audiosocket_adapter, input));
}
