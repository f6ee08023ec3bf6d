#include "daemon/consent.h"

#include "store/privacy.h"

#include <stdio.h>

bool consent_set(struct order *order, const char *reference, struct error *err)
{
    if (*reference && !store_check_name(reference, err))
        return FAIL_WITHIN(err, "the reference to consent");
    snprintf(order->consent, sizeof order->consent, "%s", reference);
    return true;
}

bool consent_check(const struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_consent earlier;
    if (!store_check_opt_out(tx, order_speaker(order), err))
        return false;
    if (!order->needs_consent || *order->consent)
        return true;
    return store_get_consent(tx, order_speaker(order), &earlier, err) &&
           (*earlier.reference ||
            FAIL(err, ERROR_PRECONDITION, "this site requires a reference to the consent of \"%s\"",
                 order->speaker));
}

/* An automatic take rests on the consent that came with the questions, not on the call's token. */
bool consent_record(const struct order *order, struct store_tx *tx, struct error *err)
{
    return consent_check(order, tx, err) &&
           (order->chain.passed ||
            store_put_consent(tx, order_speaker(order), order->grant.actor, order->consent, err));
}
