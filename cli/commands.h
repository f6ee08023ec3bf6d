/* The subcommands of `viv`, each in the file of its name. Each starts with cli_parse(). */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/cli.h"

bool command_phones(struct cli *cli, struct error *err);

#endif
