#include "cli/mode.h"

#include "base/bytes.h"

static const char *const names[] = {[MODE_PHRASE] = "phrase",
                                    [MODE_DIGITS] = "digits",
                                    [MODE_ANSWER] = "answer",
                                    [MODE_FREE] = "free"};

const char *mode_name(enum mode mode)
{
    return (unsigned)mode < COUNT(names) ? names[mode] : "unknown";
}

bool mode_choose(enum mode *out, struct cli *cli, const char *text, struct error *err)
{
    size_t mode = *out;
    if (text && !cli_choose(&mode, cli, "--mode", text, names, COUNT(names), err))
        return false;
    *out = (enum mode)mode;
    return true;
}
