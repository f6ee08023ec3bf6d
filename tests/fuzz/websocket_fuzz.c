/* The input is a connection's bytes: the upgrade request, and then frames. */
#include "tests/fuzz/listener.h"

#define REQUEST(target)                                                                            \
    "GET " target " HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"               \
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Protocol: x, media\r\n\r\n"
#define MASK "\0\0\0\0"

void fuzz_start(void)
{
    PLANT(REQUEST("/media?ticket=t") "\x81\x97" MASK "MEDIA_START format:ulaw"
                                     "\x82\x84" MASK "wxyz\x88\x82" MASK "\x03\xe8");
    PLANT(REQUEST("/a/freeswitch?ticket=t%20u&rate=8k&channels=2") "\x02\x83" MASK "xyz"
                                                                   "\x89\x81" MASK "p"
                                                                   "\x80\x85" MASK "vwxyz");
    PLANT(REQUEST("/twilio") "\x81\x91" MASK "{\"event\":\"start\"}"
                             "\x81\x90" MASK "{\"event\":\"stop\"}");
    plant_words("\r\n|\r\n\r\n|Upgrade:|Sec-WebSocket-Protocol: |audio.drachtio.org|/asterisk|"
                "ticket=bad|&rate=|%00|%ff|\x82\xfe|\x82\xff|\x8a\x80");
}

/* What is sent back may differ, since a close overtakes a pong that is still queued. */
void fuzz_one(struct bytes input)
{
    listen_to_stream(&websocket_adapter, input);
}
