#include "channels/report.h"

#include "base/bytes.h"

#include <stdio.h>

static const char *const code_names[] = {
    [ERROR_CANCELLED] = "cancelled",
    [ERROR_INVALID] = "invalid_argument",
    [ERROR_DEADLINE] = "deadline_exceeded",
    [ERROR_NOT_FOUND] = "not_found",
    [ERROR_EXISTS] = "already_exists",
    [ERROR_DENIED] = "permission_denied",
    [ERROR_EXHAUSTED] = "resource_exhausted",
    [ERROR_PRECONDITION] = "failed_precondition",
    [ERROR_ABORTED] = "aborted",
    [ERROR_UNIMPLEMENTED] = "unimplemented",
    [ERROR_INTERNAL] = "internal",
    [ERROR_UNAVAILABLE] = "unavailable",
    [ERROR_CORRUPT] = "data_loss",
    [ERROR_UNAUTHENTICATED] = "unauthenticated",
};

void report_spell(struct report_text *out, const struct report *report)
{
    const struct error *error = report->error;
    const char *enrolled = report->enrolled ? "yes" : "no";
    *out = (struct report_text){.fields = {
                                    {"ticket", report->ticket},
                                    {"step", report->step},
                                    {"ask", report->ask},
                                    {"prompt", report->prompt},
                                    {"digits", report->digits},
                                    {"match", report->match},
                                    {"watch", report->watch},
                                    {"takes_needed", out->number},
                                    {"enrolled", report->is_take ? enrolled : NULL},
                                    {"retry_ms", out->retry_ms},
                                    {"error", error ? error->message : NULL},
                                    {"reason", error ? code_names[error->code] : report->reason},
                                    {"verdict", error ? "error" : report->verdict},
                                }};
    if (report->is_take)
        snprintf(out->number, sizeof out->number, "%u", report->takes_needed);
    if (error_retry_ms(error))
        snprintf(out->retry_ms, sizeof out->retry_ms, "%u", error_retry_ms(error));
    for (size_t i = 0; i < REPORT_FIELDS; i++)
        if (!out->fields[i].value)
            out->fields[i].value = "";
}
