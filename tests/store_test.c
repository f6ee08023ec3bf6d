/* The store's queries and transactions. */
#include "store/lockouts.h"
#include "tests/store_fixture.h"

#include <stdatomic.h>

static struct error err;

#define BYTES(text) ((struct bytes){(uint8_t *)(text), sizeof(text)})

/* A job whose body is a test. The main thread waits meanwhile, and a failure ends the program. */
static bool run_body(struct store_tx *tx, void *body, struct error *unused)
{
    (void)unused;
    (*(void (**)(struct store_tx *))body)(tx);
    return true;
}

static void in_a_job(void (*body)(struct store_tx *))
{
    struct store *store = open_store();
    struct error outer;
    assert_true(store_write_wait(store, run_body, &body, &outer));
    store_close(store);
}

#define JOB_TEST(name)                                                                             \
    static void name##_body(struct store_tx *tx);                                                  \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        in_a_job(name##_body);                                                                     \
    }                                                                                              \
    static void name##_body(struct store_tx *tx)

static void an_enrolment_comes_back_after_a_restart(void **state)
{
    (void)state;
    struct store *store = open_store();
    assert_ok(enrol(store, ID("zoë"), false, &err));
    store_close(store);

    store = open_store();
    struct store_voiceprint print;
    assert_ok(load(store, ID("zoë"), &print, &err));
    assert_string_equal(print.voiceprint.data, "print of zoë");
    assert_string_equal(print.model_id, "m1");
    assert_int_equal(print.adaptation.size, 0);
    store_voiceprint_free(&print);

    struct store_tx *tx;
    struct store_takes takes;
    const struct store_takes given = sample_takes(1000);
    assert_ok(store_read_begin(&tx, store, &err));
    assert_ok(store_get_takes(tx, ID("zoë"), &takes, &err));
    assert_string_equal(takes.text, given.text);
    assert_string_equal(takes.phones, given.phones);
    assert_int_equal(takes.count, given.count);
    for (size_t i = 0; i < given.count; i++) {
        assert_int_equal(takes.takes[i].count, given.takes[i].count);
        assert_memory_equal(takes.takes[i].data, given.takes[i].data, 2 * given.takes[i].count);
    }
    store_takes_free(&takes);
    assert_fails(store_erase_speaker(tx, ID("zoë"), &err), ERROR_INTERNAL, "only");
    store_read_end(tx);

    assert_fails(enrol(store, (struct speaker_id){.tenant = "none", "zoë"}, false, &err),
                 ERROR_NOT_FOUND, "no tenant");
    assert_fails(enrol(store, ID("zo\xeb"), false, &err), ERROR_INVALID, "UTF-8");
    assert_fails(enrol(store, ID("zoë"), false, &err), ERROR_EXISTS, "already enrolled");
    assert_ok(enrol(store, ID("zoë"), true, &err));
    assert_ok(erase(store, ID("zoë"), &err));
    assert_fails(load(store, ID("zoë"), &print, &err), ERROR_NOT_FOUND, "unknown speaker");
    assert_fails(erase(store, ID("zoë"), &err), ERROR_NOT_FOUND, "unknown speaker");
    store_close(store);
}

JOB_TEST(drafts_refuse_a_lost_update)
{
    struct store_takes first = sample_takes(0);
    struct store_takes read;
    struct store_voiceprint print;
    struct store_speaker speaker;
    assert_ok(store_put_draft(tx, ID("ann"), &first, &err));
    assert_fails(store_put_draft(tx, ID("ann"), &first, &err), ERROR_ABORTED, "meanwhile");
    assert_fails(store_get_voiceprint(tx, ID("ann"), &print, &err), ERROR_NOT_FOUND,
                 "no voiceprint");

    assert_ok(store_get_draft(tx, ID("ann"), &read, &err));
    read.count = 2;
    assert_ok(store_put_draft(tx, ID("ann"), &read, &err));
    assert_fails(store_enrol(tx, ID("ann"), &read, "m1", BYTES("p"), false, &err), ERROR_ABORTED,
                 "meanwhile");
    store_takes_free(&read);

    assert_ok(store_get_draft(tx, ID("ann"), &read, &err));
    assert_ok(store_enrol(tx, ID("ann"), &read, "m1", BYTES("p"), false, &err));
    store_takes_free(&read);
    assert_ok(store_get_speaker(tx, ID("ann"), &speaker, &err));
    assert_int_equal(speaker.takes, 2);
    assert_int_equal(speaker.draft_takes, 0);
    assert_string_equal(speaker.text, PHRASE);
}

JOB_TEST(old_drafts_expire_and_voiceprints_stay)
{
    const struct store_takes draft = sample_takes(0);
    struct store_speaker speaker;
    assert_ok(enrol_in(tx, ID("ann"), false, &err));
    assert_ok(store_put_draft(tx, ID("ann"), &draft, &err));
    assert_ok(store_put_draft(tx, ID("bob"), &draft, &err));
    assert_ok(store_expire_drafts(tx, 1, 1, &(bool){0}, &err));
    assert_ok(store_get_speaker(tx, ID("bob"), &speaker, &err));
    assert_int_equal(speaker.draft_takes, 3);

    assert_ok(store_expire_drafts(tx, INT64_MAX, 1, &(bool){0}, &err));
    assert_fails(store_get_speaker(tx, ID("bob"), &speaker, &err), ERROR_NOT_FOUND, "bob");
    assert_ok(store_get_speaker(tx, ID("ann"), &speaker, &err));
    assert_int_equal(speaker.takes, 3);
    assert_int_equal(speaker.draft_takes, 0);
}

static const struct store_questions two_questions = {
    {{"zip", "15213"}, {"town", "Pittsburgh"}}, 2, true, PHRASE, .phones = ""};

JOB_TEST(questions_alone_keep_a_speaker)
{
    const struct store_takes draft = sample_takes(0);
    struct store_questions read;
    struct store_speaker speaker;
    assert_ok(store_put_questions(tx, ID("ann"), &two_questions, &err));
    assert_ok(store_put_draft(tx, ID("ann"), &draft, &err));
    assert_ok(store_expire_drafts(tx, INT64_MAX, 1, &(bool){0}, &err));
    assert_ok(store_get_speaker(tx, ID("ann"), &speaker, &err));
    assert_int_equal(speaker.draft_takes, 3);
    assert_ok(store_expire_drafts(tx, 1, INT64_MAX, &(bool){0}, &err));
    assert_ok(store_get_speaker(tx, ID("ann"), &speaker, &err));
    assert_int_equal(speaker.draft_takes, 0);
    assert_int_equal(speaker.questions, 2);

    assert_ok(store_get_questions(tx, ID("ann"), &read, &err));
    assert_int_equal(read.count, 2);
    assert_true(read.enrols);
    assert_string_equal(read.text, PHRASE);
    assert_string_equal(read.items[1].prompt, "town");
    assert_string_equal(read.items[1].answer, "Pittsburgh");
    store_questions_free(&read);
    assert_ok(store_put_questions(tx, ID("ann"), &read, &err));
    assert_fails(store_get_speaker(tx, ID("ann"), &speaker, &err), ERROR_NOT_FOUND, "ann");
}

JOB_TEST(each_kind_of_voiceprint_stands_alone)
{
    const struct speaker_id digits = {STORE_DEFAULT_TENANT, "ann", PRINT_DIGITS};
    const struct store_takes takes = sample_takes(0);
    struct store_voiceprint print;
    struct store_speaker speaker;
    assert_ok(store_enrol(tx, digits, &takes, "m1", BYTES("digits"), false, &err));
    assert_fails(store_get_voiceprint(tx, ID("ann"), &print, &err), ERROR_NOT_FOUND,
                 "no voiceprint");
    assert_ok(store_get_speaker(tx, ID("ann"), &speaker, &err));
    assert_int_equal(speaker.takes, 0);
    assert_int_equal(speaker.digit_takes, 3);
    assert_ok(enrol_in(tx, ID("ann"), false, &err));
    assert_ok(store_get_voiceprint(tx, digits, &print, &err));
    assert_memory_equal(print.voiceprint.data, "digits", 6);
    store_voiceprint_free(&print);
}

JOB_TEST(only_the_latest_fingerprints_are_kept)
{
    struct store_fingerprints read;
    assert_ok(enrol_in(tx, ID("ann"), false, &err));
    for (uint8_t i = 1; i <= 40; i++) {
        const struct bytes print = {(uint8_t[]){i, i}, 1 + i % 2};
        assert_ok(store_get_fingerprints(tx, ID("ann"), &read, &err));
        assert_ok(store_add_fingerprint(tx, ID("ann"), &read, print, &err));
        store_fingerprints_free(&read);
    }
    assert_ok(enrol_in(tx, ID("ann"), true, &err));
    assert_ok(store_get_fingerprints(tx, ID("ann"), &read, &err));
    assert_int_equal(read.joined.size, STORE_MAX_FINGERPRINTS * 3 / 2);
    assert_int_equal(read.joined.data[0], 40);
    assert_int_equal(read.joined.data[read.joined.size - 1], 21);
    store_fingerprints_free(&read);
}

static int64_t expect_adaptation(struct store_tx *tx, size_t size)
{
    struct store_voiceprint print;
    assert_ok(store_get_voiceprint(tx, ID("ann"), &print, &err));
    assert_int_equal(print.adaptation.size, size);
    const int64_t revision = print.revision;
    store_voiceprint_free(&print);
    return revision;
}

JOB_TEST(an_adaptation_belongs_to_one_voiceprint)
{
    assert_ok(enrol_in(tx, ID("ann"), false, &err));
    for (int change = 0; change < 4; change++) {
        const int64_t revision = expect_adaptation(tx, 0);
        assert_ok(store_put_adaptation(tx, ID("ann"), revision, BYTES("abc"), &err));
        expect_adaptation(tx, 4);
        if (change == 0)
            assert_ok(store_drop_adaptation(tx, ID("ann"), &err));
        else if (change == 1)
            assert_ok(store_put_rebuilt(tx, ID("ann"), revision, "m2", BYTES("p"), &err));
        else if (change == 2)
            assert_ok(enrol_in(tx, ID("ann"), true, &err));
        else
            assert_ok(store_erase_speaker(tx, ID("ann"), &err) &&
                      enrol_in(tx, ID("ann"), false, &err));
        assert_ok(store_put_adaptation(tx, ID("ann"), revision, BYTES("late"), &err));
    }
    expect_adaptation(tx, 0);
}

JOB_TEST(tenants_see_only_their_own)
{
    const struct speaker_id other = {"other", "bob", PRINT_PHRASE};
    struct store_speaker page[2];
    size_t count = 0;
    assert_ok(store_add_tenant(tx, "other", false, &err));
    assert_fails(store_add_tenant(tx, "other", true, &err), ERROR_EXISTS, "other");
    assert_ok(enrol_in(tx, other, false, &err));
    assert_ok(enrol_in(tx, ID("dee"), false, &err) && enrol_in(tx, ID("Zed"), false, &err) &&
              enrol_in(tx, ID("cy"), false, &err));

    assert_ok(store_list_speakers(tx, ID(""), page, 2, &count, &err));
    assert_int_equal(count, 2);
    assert_string_equal(page[0].name, "Zed");
    assert_string_equal(page[1].name, "cy");
    assert_ok(store_list_speakers(tx, ID("cy"), page, 2, &count, &err));
    assert_int_equal(count, 1);
    assert_string_equal(page[0].name, "dee");
    assert_fails(store_erase_speaker(tx, ID("bob"), &err), ERROR_NOT_FOUND, "bob");

    char token[STORE_TOKEN_SIZE];
    struct store_grant grant;
    assert_ok(store_add_token(tx, "other", ROLE_ENROL, token, &err));
    assert_ok(store_get_grant(tx, token, &grant, &err));
    assert_string_equal(grant.tenant, "other");
    assert_int_equal(grant.role, ROLE_ENROL);
    assert_ok(store_erase_tenant(tx, "other", &err));
    assert_fails(store_get_grant(tx, token, &grant, &err), ERROR_UNAUTHENTICATED, "token");
    assert_fails(store_get_speaker(tx, other, page, &err), ERROR_NOT_FOUND, "bob");
}

JOB_TEST(bad_names_are_refused)
{
    char longest[STORE_NAME_SIZE + 1] = "";
    memset(longest, 'x', STORE_NAME_SIZE);
    assert_fails(enrol_in(tx, ID(longest), false, &err), ERROR_INVALID, "longer");
    assert_ok(enrol_in(tx, ID(longest + 1), false, &err));
    assert_ok(enrol_in(tx, ID("O'Neil; DROP TABLE speakers"), false, &err));
    assert_fails(enrol_in(tx, ID(""), false, &err), ERROR_INVALID, "empty");
    assert_fails(enrol_in(tx, ID("ann "), false, &err), ERROR_INVALID, "space");
    assert_fails(enrol_in(tx, ID("ann\r"), false, &err), ERROR_INVALID, "control");
}

static atomic_int acknowledged, refused;

static bool audit_then_maybe_fail(struct store_tx *tx, void *number, struct error *error)
{
    const struct store_audit row = {ID("ann"), "verify", .speech_ms = *(unsigned *)number};
    return store_add_audit(tx, &row, error) &&
           (row.speech_ms % 4 || FAIL(error, ERROR_INVALID, "on purpose"));
}

static void count_result(void *number, const struct error *error)
{
    (void)number;
    atomic_fetch_add(error ? &refused : &acknowledged, 1);
}

static void a_failed_job_undoes_only_itself(void **state)
{
    (void)state;
    static struct store_job jobs[2000];
    static unsigned numbers[COUNT(jobs)];
    struct store *store = open_store();
    for (unsigned i = 0; i < COUNT(jobs); i++) {
        numbers[i] = i;
        jobs[i] = (struct store_job){audit_then_maybe_fail, count_result, &numbers[i],
                                     .subject = i % 200};
        store_write(store, &jobs[i]);
    }
    store_close(store);
    assert_int_equal(acknowledged, 1500);
    assert_int_equal(refused, 500);
    assert_int_equal(raw_sql("SELECT count(*) FROM audit"), 1500);
    assert_int_equal(raw_sql("SELECT count(*) FROM audit WHERE speech_ms % 4 = 0"), 0);
}

static bool add_one(struct store_tx *tx, void *name, struct error *error)
{
    struct store_lockout before, after;
    bool done = false;
    if (!store_get_lockout(tx, ID(name), &before, error))
        return false;
    after = before;
    after.failures++;
    return store_swap_lockout(tx, &before, &after, &done, error) &&
           (done || FAIL(error, ERROR_ABORTED, "another job came between"));
}

/* SQLite has room for one daemon, which then does the jobs of both. */
static void no_job_comes_between_a_read_and_its_write(void **state)
{
    (void)state;
    static struct store_job jobs[600];
    static char *const names[] = {"ann", "bob", "cy", "dee", "eve"};
    struct store *first = open_store();
    struct store *second =
        getenv("VIVD_TEST_POSTGRES") ? open_store_in("second", "state/key") : first;
    for (size_t i = 0; i < COUNT(names); i++)
        assert_ok(enrol(first, ID(names[i]), false, &err));
    refused = 0;
    for (size_t i = 0; i < COUNT(jobs); i++) {
        char *name = names[i % COUNT(names)];
        jobs[i] = (struct store_job){add_one, count_result, name,
                                     .subject = i % 7 ? store_subject("default", name) : 0};
        store_write(i % 2 ? first : second, &jobs[i]);
    }
    if (second != first)
        store_close(second);
    store_close(first);
    assert_int_equal(refused, 0);
    assert_int_equal(raw_sql("SELECT sum(failures) FROM lockouts"), COUNT(jobs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_enrolment_comes_back_after_a_restart),
        scratch_test(drafts_refuse_a_lost_update),
        scratch_test(old_drafts_expire_and_voiceprints_stay),
        scratch_test(questions_alone_keep_a_speaker),
        scratch_test(each_kind_of_voiceprint_stands_alone),
        scratch_test(only_the_latest_fingerprints_are_kept),
        scratch_test(an_adaptation_belongs_to_one_voiceprint),
        scratch_test(tenants_see_only_their_own),
        scratch_test(bad_names_are_refused),
        scratch_test(a_failed_job_undoes_only_itself),
        scratch_test(no_job_comes_between_a_read_and_its_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
