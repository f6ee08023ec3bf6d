/* A tenant's groups of speakers, some of which are watch lists. As in store/store.h, the queries
 * named get and list work in any transaction, and the rest only in a job.
 *
 * Each member has a numbered seat, which holds a sealed sketch of their voice. Every change to a
 * seat raises the group's revision and is stamped with it, so a cache reads only what it lacks. A
 * seat that is left stays, empty, until someone else takes it. */
#ifndef STORE_GROUPS_H
#define STORE_GROUPS_H

#include "store/store.h"

enum {
    STORE_MAX_GROUPS = 1000, /* of a tenant */
    STORE_MAX_WATCH_LISTS = 8,
    STORE_MAX_MEMBERS = 1000000,
};

/* What a match does during a verification. The values are part of the schema. */
enum store_watch { WATCH_OFF, WATCH_HOLD, WATCH_REPORT };

struct store_group {
    char name[STORE_NAME_SIZE];
    enum store_watch watch;
    double false_match_rate;
    /* The rest is the store's. */
    int64_t id;       /* random, so that no later group has it */
    int64_t revision; /* from 1 */
    size_t seats;
};

/* Adds a group, or changes the settings of the one with that name. */
bool store_put_group(struct store_tx *tx, const char *tenant, const struct store_group *group,
                     struct error *err);

/* Its speakers stay. An unknown group is ERROR_NOT_FOUND, here and in the next two. */
bool store_erase_group(struct store_tx *tx, const char *tenant, const char *name,
                       struct error *err);
bool store_get_group(struct store_tx *tx, const char *tenant, const char *name,
                     struct store_group *out, struct error *err);
/* The group of any tenant with the lowest id from `id` up. */
bool store_get_group_from(struct store_tx *tx, int64_t id, struct store_group *out,
                          struct error *err);

/* In order of name. */
bool store_list_groups(struct store_tx *tx, const char *tenant,
                       struct store_group out[STORE_MAX_GROUPS], size_t *count, struct error *err);
bool store_list_watch_lists(struct store_tx *tx, const char *tenant,
                            struct store_group out[STORE_MAX_WATCH_LISTS], size_t *count,
                            struct error *err);

/* ---- Members ---- */

/* Each succeeds if there is nothing to do, and then clears `*changed`. A new seat has no sketch. */
bool store_add_member(struct store_tx *tx, int64_t group, struct speaker_id id, bool *changed,
                      struct error *err);
bool store_remove_member(struct store_tx *tx, int64_t group, struct speaker_id id, bool *changed,
                         struct error *err);

bool store_get_member_count(struct store_tx *tx, int64_t group, size_t *count, struct error *err);

/* Up to `limit` names in order, from the first after `after.name` ("" to start). */
bool store_list_members(struct store_tx *tx, int64_t group, struct speaker_id after,
                        char (*out)[STORE_NAME_SIZE], size_t limit, size_t *count,
                        struct error *err);

/* Whether the speaker is in any group. */
bool store_get_membership(struct store_tx *tx, struct speaker_id id, bool *member,
                          struct error *err);

/* Puts the sketch in each of the speaker's seats that has none from these models, or in all of
 * them if the voice was `renewed`. */
bool store_put_sketch(struct store_tx *tx, struct speaker_id id, const char *model_id,
                      struct bytes sketch, bool renewed, struct error *err);

/* `sketch` is borrowed. It is empty if other models made it, or it is damaged. */
struct store_seat {
    size_t number;
    bool taken;
    struct bytes sketch;
};

/* Shows `visit` each seat that has changed since a revision. */
bool store_list_seats(struct store_tx *tx, int64_t group, int64_t since, const char *model_id,
                      void (*visit)(void *context, const struct store_seat *seat), void *context,
                      struct error *err);

/* Who has a seat that is taken. */
bool store_get_seated(struct store_tx *tx, int64_t group, size_t seat, char name[STORE_NAME_SIZE],
                      struct error *err);

#endif
