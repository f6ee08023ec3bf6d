/* Lists of peers, who makes room for whom, and the limit on waiting steps. */
#include "daemon/crowd.h"
#include "daemon/peers.h"
#include "tests/testing.h"

#include <sys/socket.h>
#include <unistd.h>

static bool allows(const char *list, const char *host)
{
    struct peers peers;
    union address address;
    struct error err;
    assert_true(peers_parse(&peers, list, &err) && address_parse(&address, host, &err));
    return peers_allow(&peers, &address);
}

static void peers_are_matched_by_prefix(void **state)
{
    (void)state;
    assert_true(allows("", "127.0.0.9") && allows("", "::1") && allows(" ", "::ffff:127.0.0.1"));
    assert_false(allows("", "10.0.0.1") || allows("10.0.0.1", "127.0.0.1"));
    assert_true(allows("10.0.0.1,10.1.0.0/17", "10.1.127.255"));
    assert_false(allows("10.0.0.1,10.1.0.0/17", "10.1.128.0"));
    assert_true(allows("10.0.0.1", "::ffff:10.0.0.1") && allows("FD00::/8", "fdff::1"));
    assert_false(allows("0.0.0.0/0", "fd00::1") || allows("fd00::/8", "253.0.0.1"));
}

static void a_bad_list_is_refused(void **state)
{
    (void)state;
    char many[4 * (PEERS_MAX + 1) + 1] = "";
    for (size_t i = 0; i <= PEERS_MAX; i++)
        memcpy(many + 4 * i, "::1 ", sizeof "::1 ");
    const char *const lists[] = {"10.0.0", "10.0.0.0/",   "10.0.0.0/-1", "10.0.0.0/8x",
                                 "::/129", "10.0.0.1:80", "*",           many};
    for (size_t i = 0; i < COUNT(lists); i++)
        assert_false(peers_parse(&(struct peers){0}, lists[i], &(struct error){0}));
}

static void the_longest_list_fits_a_filter(void **state)
{
    (void)state;
    struct peers peers = {.count = PEERS_MAX};
    for (size_t i = 0; i < PEERS_MAX; i++)
        peers.networks[i] = (struct network){.host.s6_addr = {0xfd, [15] = (uint8_t)i}, 128};
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_true(peers_filter(&peers, fd, AF_INET6, &(struct error){0}));
    close(fd);
}

static void strangers_go_first_and_calls_never(void **state)
{
    (void)state;
    struct member busy = {0}, idle = {0}, older = {0}, newer = {0};
    struct member *const all[] = {&busy, &idle, &older, &newer};
    for (size_t i = 0; i < COUNT(all); i++)
        crowd_join(all[i]);
    crowd_rank(&busy, STANDING_BUSY);
    crowd_rank(&idle, STANDING_IDLE);
    crowd_weigh(&newer, 32 << 20);
    crowd_weigh(&busy, 512 << 20);
    assert_null(crowd_overweight());
    crowd_weigh(&idle, 1);
    assert_ptr_equal(crowd_overweight(), &busy);
    crowd_weigh(&older, 1);
    assert_ptr_equal(crowd_overweight(), &older);

    struct member *const in_turn[] = {&older, &newer, &idle};
    for (size_t i = 0; i < COUNT(in_turn); i++) {
        assert_ptr_equal(crowd_least_needed(), in_turn[i]);
        crowd_leave(in_turn[i]);
    }
    assert_null(crowd_least_needed());
    assert_null(crowd_overweight());
    crowd_leave(&busy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peers_are_matched_by_prefix),
        cmocka_unit_test(a_bad_list_is_refused),
        cmocka_unit_test(the_longest_list_fits_a_filter),
        cmocka_unit_test(strangers_go_first_and_calls_never),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
