#include "base/clock.h"
#include "store/tx.h"

bool store_add_audit(struct store_tx *tx, const struct store_audit *row, struct error *err)
{
    const struct db_value score = row->scored ? REAL(row->score) : TEXT(NULL);
    return db_run(tx->db,
                  "INSERT INTO audit (time_ms, tenant, speaker, action, call_id, transport,"
                  " verdict, reason, model_id, score, speech_ms, actor, detail)"
                  " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
                  ARGS(INT(clock_unix_ms()), TEXT(row->speaker.tenant), TEXT(row->speaker.name),
                       TEXT(row->action), TEXT(row->call_id), TEXT(row->transport),
                       TEXT(row->verdict), TEXT(row->reason), TEXT(row->model_id), score,
                       INT(row->speech_ms), TEXT(row->actor), TEXT(row->detail)),
                  err) ||
           tenants_explain(row->speaker.tenant, err);
}
