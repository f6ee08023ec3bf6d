#include "cli/phrase.h"

#include <string.h>

struct flag pronunciations_flag(struct pronunciations *own)
{
    return (struct flag){"pronounce", "WORD=PHONES",
                         "say a word this way, in ARPAbet: 'vivd=V IH V D'; may be repeated",
                         .list = &own->given};
}

bool pronunciations_split(struct pronunciations *own, struct cli *cli, struct error *err)
{
    for (size_t i = 0; i < own->given.count; i++) {
        const char *word = own->given.items[i];
        char *sign = strchr(word, '=');
        if (!sign)
            return FAIL_USAGE(cli, err, "--pronounce takes WORD=PHONES, not \"%s\"", word);
        *sign = '\0';
        own->items[i] = (struct pronunciation){word, sign + 1};
    }
    return true;
}
