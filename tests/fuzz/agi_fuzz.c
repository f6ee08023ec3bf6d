/* The input is what Asterisk sends on a FastAGI connection. */
#include "channels/fastagi.h"
#include "tests/fuzz/fuzz.h"

#define ASK(script) "agi_network: yes\nagi_network_script: " script "\n\n200 result=1 (token)\n"
#define FOUR_DONE "200 \n200 \n200 \n200 result=1\n"

struct exchange {
    struct fastagi *agi;
    struct buffer log;
    bool asked, finished;
};

void fuzz_start(void)
{
    PLANT(ASK("verify?speaker=ann%20lee&mode=digits&false_accept_rate=high")
              FOUR_DONE FOUR_DONE FOUR_DONE FOUR_DONE);
    PLANT(ASK("take?speaker=a&text=say+%22it%22%0A%5C&replace=yes&consent=c") "HANGUP\n" FOUR_DONE);
    PLANT(ASK("next?step=s") FOUR_DONE);
    PLANT(ASK("identify?group=g") FOUR_DONE);
    PLANT(ASK("result?ticket=t") "510 Invalid\r\n");
    plant_words("HANGUP\n|200 result=0\n|&speaker=|&text=|%00|%0a|%0d|%22|%5c|\r\n|" FOUR_DONE);
}

/* The request's texts come back in the reply, as a prompt does. */
static void on_request(void *context, const struct fastagi_request *request)
{
    struct exchange *exchange = context;
    require(!exchange->asked && *request->token);
    exchange->asked = true;
    append_text(&exchange->log, "<%d %d %s %s %s %s>", request->action, request->replace,
                request->token, request->false_accept_rate, request->mode, request->consent);
    fastagi_reply(exchange->agi, &(struct report){.ticket = request->ticket,
                                                  .prompt = request->text,
                                                  .step = request->step,
                                                  .match = request->speaker,
                                                  .watch = request->group});
}

/* Whatever a value holds, its command is one line that Asterisk can read, with one quoted text. */
static void on_send(void *context, const void *data, size_t size)
{
    struct exchange *exchange = context;
    const char *line = data;
    require(!exchange->finished && size < 2048 && memchr(line, '\n', size) == line + size - 1);
    size_t quotes = 0;
    for (size_t i = 0; i < size; i += 1 + (line[i] == '\\'))
        quotes += line[i] == '"';
    require(line[0] == 'G' ? quotes == 0 : quotes == 2 && line[size - 2] == '"');
    append(&exchange->log, data, size);
}

static void on_finished(void *context)
{
    struct exchange *exchange = context;
    require(!exchange->finished);
    exchange->finished = true;
    append_text(&exchange->log, "<finished>");
}

/* The input comes whole if `seed` is NULL. */
static struct buffer converse(struct bytes input, uint64_t *seed)
{
    static const struct fastagi_events events = {on_request, on_send, on_finished};
    struct exchange exchange = {0};
    struct error err = {0};
    exchange.agi = fastagi_new(&events, &exchange);
    require(exchange.agi);
    bool ok = true;
    while (ok && input.size) {
        const struct bytes piece = seed ? take_piece(&input, seed) : take_bytes(&input, input.size);
        ok = explained(fastagi_receive(exchange.agi, piece.data, piece.size, &err), &err);
    }
    append_text(&exchange.log, "<%s>", ok ? "ok" : err.message);
    fastagi_free(exchange.agi);
    return exchange.log;
}

void fuzz_one(struct bytes input)
{
    struct buffer whole = converse(input, NULL), cut = converse(input, &(uint64_t){seed_of(input)});
    require(same_bytes(bytes_of(&whole), bytes_of(&cut)));
    buffer_release(&whole);
    buffer_release(&cut);
}
