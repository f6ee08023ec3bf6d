/* The subcommands of `viv`, each in the file of its name. Each starts with cli_parse(). */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/cli.h"

bool command_audit(struct cli *cli, struct error *err);
bool command_begin(struct cli *cli, struct error *err);
bool command_calibrate(struct cli *cli, struct error *err);
bool command_capacity(struct cli *cli, struct error *err);
bool command_compare(struct cli *cli, struct error *err);
bool command_enroll(struct cli *cli, struct error *err);
bool command_eval(struct cli *cli, struct error *err);
bool command_eval_groups(struct cli *cli, struct error *err);
bool command_groups(struct cli *cli, struct error *err);
bool command_identify(struct cli *cli, struct error *err);
bool command_import(struct cli *cli, struct error *err);
bool command_explain(struct cli *cli, struct error *err);
bool command_fuse(struct cli *cli, struct error *err);
bool command_load(struct cli *cli, struct error *err);
bool command_export(struct cli *cli, struct error *err);
bool command_paper(struct cli *cli, struct error *err);
bool command_phones(struct cli *cli, struct error *err);
bool command_questions(struct cli *cli, struct error *err);
bool command_segment(struct cli *cli, struct error *err);
bool command_speakers(struct cli *cli, struct error *err);
bool command_status(struct cli *cli, struct error *err);
bool command_top(struct cli *cli, struct error *err);
bool command_tenants(struct cli *cli, struct error *err);
bool command_tokens(struct cli *cli, struct error *err);
bool command_verify(struct cli *cli, struct error *err);
bool command_train(struct cli *cli, struct error *err);

/* In care.c. */
bool command_backup(struct cli *cli, struct error *err);
bool command_check(struct cli *cli, struct error *err);
bool command_restore(struct cli *cli, struct error *err);
bool command_rotate_key(struct cli *cli, struct error *err);
bool command_move(struct cli *cli, struct error *err);

#endif
