/* The store, with each allocation and each I/O call failing in turn, or killing the process. */
#include "store/care.h"
#include "store/holdings.h"
#include "store/privacy.h"
#include "tests/store_fixture.h"
#include "tests/sweep.h"

#include <sys/wait.h>

static struct error err;
static struct store *store;
static const struct care care = {.folder = "state", .actor = "tester"};

static void sweep_both(struct flow flow)
{
    sweep(flow, &faults->allocations);
    sweep(flow, &faults->io);
}

static void remove_folder(const char *path)
{
    nftw(path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}

static size_t sound_speakers(const struct care *where, const char *backup)
{
    struct check_report report = {0};
    assert_ok(store_check(where, backup, &report, &err));
    return report.speakers;
}

static void make_folder(void)
{
    remove_folder("state");
    struct store *made = open_store();
    assert_ok(enrol(made, ID("ann"), false, &err) && enrol(made, ID("bob"), false, &err));
    store_close(made);
}

/* ---- Starting, and so migrating ---- */

static void remove_state(void)
{
    remove_folder("state");
}

static bool start(struct error *error)
{
    struct store *opened = NULL;
    const bool ok = store_open(&opened, "state", NULL, error);
    store_close(opened);
    return ok;
}

static void check_start(bool ran)
{
    (void)ran;
    store_close(open_store());
    assert_int_equal(sound_speakers(&care, NULL), 0);
}

static void a_first_start_that_fails_leaves_no_half_schema(void **state)
{
    (void)state;
    store_close(open_store()); /* which quietens the log */
    sweep_both(FLOW(start, remove_state, check_start));
}

/* ---- Queries ---- */

static bool enrol_whole(struct store_tx *tx, void *unused, struct error *error)
{
    (void)unused;
    return enrol_in(tx, ID("ann"), true, error) &&
           store_put_consent(tx, ID("ann"), "tester", "form 1", error) &&
           store_add_fingerprint(tx, ID("ann"), &(struct store_fingerprints){0},
                                 (struct bytes){(uint8_t *)"print", 5}, error);
}

static bool write_speaker(struct error *error)
{
    return store_write_wait(store, enrol_whole, NULL, error);
}

static bool erase_speaker(struct error *error)
{
    return erase(store, ID("ann"), error);
}

static void without_speaker(void)
{
    assert_ok(erase_speaker(&err) || err.code == ERROR_NOT_FOUND);
}

static void with_speaker(void)
{
    without_speaker();
    assert_ok(write_speaker(&err));
}

/* A commit whose sync failed may have happened, but never in part. */
static size_t whole_speakers(void)
{
    const size_t count = sound_speakers(&care, NULL);
    assert_int_equal(raw_sql("SELECT count(*) FROM consents"), count);
    assert_int_equal(raw_sql("SELECT count(*) FROM fingerprints"), count);
    assert_int_equal(raw_sql("SELECT count(*) FROM secrets"), 3 * count);
    return count;
}

static void check_written(bool ran)
{
    assert_true(whole_speakers() == 1 || !ran);
}

static void check_erased(bool ran)
{
    assert_true(whole_speakers() == 0 || !ran);
}

static size_t bytes_read;

static bool count_bytes(void *unused, const struct store_record *record, struct error *error)
{
    (void)unused, (void)error;
    bytes_read += record->data.size;
    for (size_t i = 0; i < record->count; i++)
        bytes_read += strlen(record->fields[i].value);
    return true;
}

static bool read_speaker(struct error *error)
{
    struct store_tx *tx = NULL;
    struct store_voiceprint print = {0};
    const bool ok = store_read_begin(&tx, store, error) &&
                    store_get_voiceprint(tx, ID("ann"), &print, error) &&
                    store_export(tx, ID("ann"), count_bytes, NULL, error);
    store_read_end(tx);
    bytes_read += print.voiceprint.size + strlen(print.model_id);
    store_voiceprint_free(&print);
    return ok;
}

static void check_read(bool ran)
{
    static size_t usual;
    usual = usual ? usual : bytes_read;
    assert_true(!ran || bytes_read == usual);
    bytes_read = 0;
}

static void a_query_is_whole_or_an_error(void **state)
{
    (void)state;
    store = open_store();
    sweep_both(FLOW(write_speaker, without_speaker, check_written));
    sweep_both(FLOW(erase_speaker, with_speaker, check_erased));
    sweep_both(FLOW(read_speaker, with_speaker, check_read));
    store_close(store);
}

/* ---- Backups ---- */

static const struct care copy = {.folder = "copy", .key_path = "state/key", .actor = "tester"};

static void remove_copies(void)
{
    unlink("backup");
    remove_folder("copy");
}

static bool back_up_and_restore(struct error *error)
{
    return store_backup(&care, "backup", error) &&
           store_restore(&copy, "backup", &(struct check_report){0}, error);
}

static void check_copies(bool ran)
{
    if (ran || access("backup", F_OK) == 0)
        assert_int_equal(sound_speakers(&care, "backup"), 2);
    if (ran || access("copy/vivd.db", F_OK) == 0)
        assert_int_equal(sound_speakers(&copy, NULL), 2);
}

static void a_copy_is_whole_or_absent(void **state)
{
    (void)state;
    make_folder();
    sweep_both(FLOW(back_up_and_restore, remove_copies, check_copies));
}

/* ---- Rotating the key ---- */

static bool rotate(struct error *error)
{
    char retired[PATH_MAX];
    return store_rotate_key(&care, NULL, retired, error);
}

static void check_opens(bool ran)
{
    (void)ran;
    store_close(open_store());
    assert_int_equal(sound_speakers(&care, NULL), 2);
}

static void a_rotation_survives_a_fault_or_a_crash(void **state)
{
    (void)state;
    make_folder();
    sweep_both(FLOW(rotate, NULL, check_opens));
    long long crashes = 0;
    for (int status = 1; status != 0; crashes++) {
        const pid_t child = fork();
        if (child == 0) {
            faults->crashes = 1;
            faults->io = crashes + 1;
            _exit(!rotate(&err));
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(status == 0 || WTERMSIG(status) == SIGKILL);
        check_opens(true);
    }
    assert_true(crashes > 20);
    print_message("rotate: %lld crashes\n", crashes - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_first_start_that_fails_leaves_no_half_schema),
        scratch_test(a_query_is_whole_or_an_error),
        scratch_test(a_copy_is_whole_or_absent),
        scratch_test(a_rotation_survives_a_fault_or_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
