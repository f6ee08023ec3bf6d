/* Load over StreamVerify, with a message for each packet. */
#include "channels/grpc_wire.h"
#include "cli/caller.h"

static bool frame(struct buffer *out, struct bytes payload)
{
    Viv__V1__VerifyRequest request = VIV__V1__VERIFY_REQUEST__INIT;
    request.audio = &(ProtobufCBinaryData){payload.size, payload.data};
    request.n_audio = 1;
    return grpc_frame(out, &request.base);
}

static bool dial(struct caller *caller, struct error *err)
{
    Viv__V1__Order__Claim claim;
    caller_order(caller, &claim);
    Viv__V1__VerifyRequest request = VIV__V1__VERIFY_REQUEST__INIT;
    request.speaker = claim.speaker;
    request.trial = claim.trial;
    request.format = (Viv__V1__AudioFormat *)&caller->floor->generator->format;
    caller->speaking = true;
    return caller_ask(caller, "Verifier/StreamVerify", &request.base, REQUEST_HELD,
                      &viv__v1__event__descriptor, err);
}

static bool send_packet(struct caller *caller, struct bytes packet, struct error *err)
{
    return request_send(caller->request, packet) || FAIL_MEMORY(err);
}

const struct carrier carrier_grpc = {"grpc", .frame = frame, .dial = dial, .send = send_packet};
