/* Verifies a recording with libcurl and protobuf-c: a one-shot gRPC call is one HTTP/2 POST.
 * It reads VIVD_SERVER (HOST:PORT) and VIVD_TOKEN, and for TLS VIVD_CA, a PEM file of the
 * authorities to trust. After `make`, in the project's root:
 *
 *   cc -I. examples/verify.c proto/viv/v1/viv.pb-c.c -lcurl -lprotobuf-c -o verify
 *   sox call.wav -r 8000 -c 1 -t ul - | ./verify SPEAKER
 */
#include "proto/viv/v1/viv.pb-c.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PREFIX = 5, MAX_AUDIO = 30 * 8000, MAX_SPEAKER = 128 };

/* A gRPC message: a zero, a big-endian 32-bit length, and the protobuf. */
static uint8_t request[PREFIX + MAX_AUDIO + 2 * MAX_SPEAKER], reply[4096];

static size_t pack_request(char *speaker)
{
    static uint8_t audio[MAX_AUDIO];
    ProtobufCBinaryData payload = {fread(audio, 1, sizeof audio, stdin), audio};
    Viv__V1__AudioFormat format = VIV__V1__AUDIO_FORMAT__INIT;
    format.encoding = VIV__V1__ENCODING__ULAW;
    Viv__V1__VerifyRequest message = VIV__V1__VERIFY_REQUEST__INIT;
    message.speaker = speaker;
    message.format = &format;
    message.audio = &payload;
    message.n_audio = 1;
    const size_t size = viv__v1__verify_request__pack(&message, request + PREFIX);
    const uint32_t length = htonl((uint32_t)size);
    memcpy(request + 1, &length, sizeof length);
    return PREFIX + size;
}

static const char *trailer(CURL *curl, const char *name)
{
    struct curl_header *header = NULL;
    const CURLHcode code =
        curl_easy_header(curl, name, 0, CURLH_HEADER | CURLH_TRAILER, -1, &header);
    return code == CURLHE_OK ? header->value : "";
}

/* Returns the outcome, or prints why there is none. */
static Viv__V1__Outcome *post(CURL *curl, const char *server, const char *token, size_t size)
{
    char url[256];
    const char *authorities = getenv("VIVD_CA");
    snprintf(url, sizeof url, "%s://%s/viv.v1.Verifier/Verify", authorities ? "https" : "http",
             server);
    struct curl_slist *headers = curl_slist_append(NULL, "content-type: application/grpc");
    headers = curl_slist_append(headers, "te: trailers");
    FILE *sink = fmemopen(reply, sizeof reply, "w");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION,
                     authorities ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)size);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, sink);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
    const CURLcode code = curl_easy_perform(curl);
    const long received = ftell(sink);
    fclose(sink);
    curl_slist_free_all(headers);

    if (strcmp(trailer(curl, "grpc-status"), "0") == 0 && received >= PREFIX)
        return viv__v1__outcome__unpack(NULL, (size_t)received - PREFIX, reply + PREFIX);
    const char *message = trailer(curl, "grpc-message");
    fprintf(stderr, "%s\n", *message ? message : curl_easy_strerror(code));
    return NULL;
}

static const char *name_of(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(type, number);
    return value ? value->name : "UNKNOWN";
}

int main(int argc, char **argv)
{
    const char *server = getenv("VIVD_SERVER");
    const char *token = getenv("VIVD_TOKEN");
    if (argc != 2 || strlen(argv[1]) > MAX_SPEAKER || !token) {
        fputs("usage: VIVD_TOKEN=... verify SPEAKER < call.ulaw\n", stderr);
        return 2;
    }
    CURL *curl = curl_easy_init();
    Viv__V1__Outcome *outcome =
        post(curl, server ? server : "127.0.0.1:7330", token, pack_request(argv[1]));
    curl_easy_cleanup(curl);
    if (!outcome)
        return 2;
    printf("%s %s\n", name_of(&viv__v1__verdict__descriptor, outcome->verdict),
           name_of(&viv__v1__reason__descriptor, outcome->reason));
    const int status = outcome->verdict != VIV__V1__VERDICT__ACCEPT;
    viv__v1__outcome__free_unpacked(outcome, NULL);
    return status;
}
