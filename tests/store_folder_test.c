/* What the store leaves in its folder: keys, encryption, erasure and crashes. */
#include "tests/store_fixture.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static struct error err;
static const char *const database_files[] = {"state/vivd.db", "state/vivd.db-wal"};

static bool on_disk(const void *needle, size_t size)
{
    bool found = false;
    for (size_t i = 0; i < COUNT(database_files); i++) {
        const struct bytes all = test_read_file(database_files[i]);
        found |= all.size && memmem(all.data, all.size, needle, size);
        free(all.data);
    }
    return found;
}

static void files_are_private_and_hold_no_plain_secret(void **state)
{
    (void)state;
    umask(0);
    struct store *store = open_store();
    assert_ok(enrol(store, ID("ann"), false, &err));
    const char *const paths[] = {"state",         "state/key",         "state/admin.token",
                                 "state/vivd.db", "state/vivd.db-wal", "state/vivd.db-shm"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct stat status;
        assert_int_equal(stat(paths[i], &status), 0);
        assert_int_equal(status.st_mode & 077, 0);
    }
    const struct bytes token = test_read_file("state/admin.token");
    assert_true(on_disk("ann", 3));
    assert_false(on_disk(token.data, 20));
    assert_false(on_disk(PHRASE, strlen(PHRASE)));
    assert_false(on_disk("print of", 8));
    assert_false(on_disk(sample_takes(1000).takes[0].data, 16));
    free(token.data);
    store_close(store);
}

static void expect_refusal(const char *words)
{
    struct store *store = NULL;
    const struct bytes before = test_read_file("state/vivd.db");
    assert_fails(store_open(&store, "state", NULL, &err), ERROR_PRECONDITION, words);
    const struct bytes after = test_read_file("state/vivd.db");
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    free(before.data);
    free(after.data);
}

static void a_start_that_could_do_harm_is_refused(void **state)
{
    (void)state;
    struct store *store = open_store();
    expect_refusal("another vivd");
    store_close(store);

    assert_int_equal(rename("state/key", "elsewhere"), 0);
    expect_refusal("is missing");
    assert_int_not_equal(access("state/key", F_OK), 0);
    test_write_file("state/key", "", 0);
    expect_refusal("64 hexadecimal digits");
    char other[64];
    test_write_file("state/key", memset(other, 'a', sizeof other), sizeof other);
    expect_refusal("is not the key");
    assert_ok(store_open(&store, "state", "elsewhere", &err));
    store_close(store);

    raw_sql("PRAGMA user_version = 99");
    expect_refusal("newer vivd");
}

static bool add_scratch(struct store_tx *tx, void *unused, struct error *error)
{
    (void)unused;
    return store_add_tenant(tx, "trial", true, error) &&
           enrol_in(tx, (struct speaker_id){"trial", "ann", PRINT_PHRASE}, false, error);
}

static bool token_works(const char *path)
{
    struct store *store = open_store();
    struct store_tx *tx;
    struct store_grant grant;
    const struct bytes token = test_read_file(path);
    assert_ok(store_read_begin(&tx, store, &err));
    const bool ok = store_get_grant(tx, strtok((char *)token.data, "\n"), &grant, &err);
    store_read_end(tx);
    store_close(store);
    free(token.data);
    return ok && grant.role == ROLE_ADMIN;
}

static void a_start_tidies_up(void **state)
{
    (void)state;
    struct store *store = open_store();
    assert_ok(store_write_wait(store, add_scratch, NULL, &err));
    store_close(store);
    assert_int_equal(link("state/admin.token", "first"), 0);
    assert_true(token_works("first"));
    assert_int_equal(raw_sql("SELECT count(*) FROM secrets"), 0);

    unlink("state/admin.token");
    assert_true(token_works("state/admin.token"));
    assert_false(token_works("first"));
}

static void rows_cannot_be_swapped(void **state)
{
    (void)state;
    static const char *const swaps[] = {
        ("UPDATE secrets SET sealed = (SELECT sealed FROM secrets WHERE speaker = 2"
         " AND kind = 'voiceprint') WHERE speaker = 1"),
        "UPDATE secrets SET sealed = (SELECT sealed FROM secrets WHERE speaker = 1"
        " AND kind = 'text') WHERE speaker = 1",
        "DELETE FROM speakers WHERE id = 1; UPDATE speakers SET name = 'ann'",
        "UPDATE secrets SET sealed = x'00'",
    };
    for (size_t i = 0; i < COUNT(swaps); i++) {
        struct store_voiceprint print;
        unlink("state/vivd.db");
        struct store *store = open_store();
        assert_ok(enrol(store, ID("ann"), false, &err) && enrol(store, ID("eve"), false, &err));
        raw_sql(swaps[i]);
        assert_fails(load(store, ID("ann"), &print, &err), ERROR_CORRUPT, "the stored");
        assert_ok(erase(store, ID("ann"), &err));
        store_close(store);
    }
}

enum { CROWD = 1500, SAMPLE = 16 };

static struct speaker_id member(char name[32], size_t number)
{
    snprintf(name, 32, "speaker-%zu-", number * 7919 % CROWD);
    return ID(name);
}

static bool enrol_crowd(struct store_tx *tx, void *unused, struct error *error)
{
    (void)unused;
    char name[32];
    const struct store_takes none = {.text = PHRASE, .phones = ""};
    const struct bytes print = {(uint8_t *)"print", 5};
    bool ok = true;
    for (size_t i = 0; ok && i < CROWD; i++)
        ok = store_put_draft(tx, member(name, i), &(struct store_takes){.text = "", "", .count = 1},
                             error);
    for (size_t i = 0; ok && i < CROWD; i++)
        ok = store_enrol(tx, member(name, i), &none, "a-model-id-that-grows-the-row", print, false,
                         error);
    return ok;
}

static bool is_erased(size_t number)
{
    return number * 2654435761U % 100 < 80;
}

static bool erase_most(struct store_tx *tx, void *unused, struct error *error)
{
    (void)unused;
    char name[32];
    bool ok = true;
    for (size_t i = 0; ok && i < CROWD; i++)
        ok = !is_erased(i * 7 % CROWD) ||
             store_erase_speaker(tx, member(name, i * 7 % CROWD), error);
    return ok;
}

/* Rows move between pages as others grow and go, so a crowd is what would leave a stray copy. */
static void erasure_leaves_no_key_in_any_file(void **state)
{
    (void)state;
    static uint8_t keys[CROWD][SAMPLE];
    struct store *store = open_store();
    assert_ok(store_write_wait(store, enrol_crowd, NULL, &err));

    sqlite3 *db = NULL;
    sqlite3_stmt *rows = NULL;
    sqlite3_open("state/vivd.db", &db);
    sqlite3_prepare_v2(db, "SELECT sealed FROM speaker_keys ORDER BY id", -1, &rows, NULL);
    for (size_t i = 0; i < CROWD; i++) {
        assert_int_equal(sqlite3_step(rows), SQLITE_ROW);
        memcpy(keys[i], sqlite3_column_blob(rows, 0), SAMPLE);
    }
    sqlite3_finalize(rows);
    sqlite3_close(db);

    assert_ok(store_write_wait(store, erase_most, NULL, &err));
    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(on_disk(keys[i], SAMPLE), !is_erased(i));
    assert_int_equal(raw_sql("SELECT count(*) FROM secrets"),
                     3 * raw_sql("SELECT count(*) FROM speakers"));
    store_close(store);
}

static void acknowledged_enrolments_survive_a_kill(void **state)
{
    (void)state;
    char name[32];
    int acknowledgements[2];
    assert_int_equal(pipe(acknowledgements), 0);
    const pid_t child = fork();
    if (child == 0) {
        struct store *store = open_store();
        for (size_t i = 0; enrol(store, member(name, i), false, &err); i++)
            if (write(acknowledgements[1], "", 1) != 1)
                break;
        _exit(1);
    }
    close(acknowledgements[1]);
    size_t count = 0;
    while (read(acknowledgements[0], name, 1) == 1)
        if (++count == 20)
            kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    close(acknowledgements[0]);

    struct store *store = open_store();
    assert_true(count >= 20);
    for (size_t i = 0; i < count; i++) {
        struct store_voiceprint print;
        assert_ok(load(store, member(name, i), &print, &err));
        store_voiceprint_free(&print);
    }
    assert_int_equal(raw_sql("SELECT count(*) FROM secrets"),
                     3 * raw_sql("SELECT count(*) FROM speakers"));
    store_close(store);
}

static void writes_fail_cleanly_and_resume_when_the_disk_has_room(void **state)
{
    (void)state;
    struct store *store = open_store();
    struct store_voiceprint print;
    struct rlimit usual;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){16384, usual.rlim_max});
    const bool enrolled = enrol(store, ID("ann"), false, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(enrolled, ERROR_UNAVAILABLE, "database");
    assert_fails(load(store, ID("ann"), &print, &err), ERROR_NOT_FOUND, "ann");
    assert_ok(enrol(store, ID("ann"), false, &err));
    store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(files_are_private_and_hold_no_plain_secret),
        scratch_test(a_start_that_could_do_harm_is_refused),
        scratch_test(a_start_tidies_up),
        scratch_test(rows_cannot_be_swapped),
        scratch_test(erasure_leaves_no_key_in_any_file),
        scratch_test(acknowledged_enrolments_survive_a_kill),
        scratch_test(writes_fail_cleanly_and_resume_when_the_disk_has_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
