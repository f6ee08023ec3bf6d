#include "daemon/crowd.h"

enum { MAX_STRANGER_BYTES = 32 << 20, MAX_CLIENT_BYTES = 512 << 20 };

static _Thread_local struct {
    TAILQ_HEAD(, member) members; /* longest-standing first */
    size_t bytes;
} ranks[STANDINGS];

void crowd_join(struct member *member)
{
    if (TAILQ_EMPTY(&ranks[member->standing].members))
        TAILQ_INIT(&ranks[member->standing].members); /* a thread's own has no static address */
    TAILQ_INSERT_TAIL(&ranks[member->standing].members, member, turn);
    ranks[member->standing].bytes += member->bytes;
}

void crowd_leave(struct member *member)
{
    TAILQ_REMOVE(&ranks[member->standing].members, member, turn);
    ranks[member->standing].bytes -= member->bytes;
}

void crowd_rank(struct member *member, enum standing standing)
{
    if (member->standing == standing)
        return;
    crowd_leave(member);
    member->standing = standing;
    crowd_join(member);
}

void crowd_weigh(struct member *member, size_t bytes)
{
    ranks[member->standing].bytes += bytes - member->bytes;
    member->bytes = bytes;
}

static struct member *first(enum standing standing)
{
    return TAILQ_FIRST(&ranks[standing].members);
}

struct member *crowd_overweight(void)
{
    if (ranks[STANDING_STRANGER].bytes > MAX_STRANGER_BYTES)
        return first(STANDING_STRANGER);
    if (ranks[STANDING_IDLE].bytes + ranks[STANDING_BUSY].bytes <= MAX_CLIENT_BYTES)
        return NULL;
    struct member *heaviest = NULL;
    for (enum standing standing = STANDING_IDLE; standing <= STANDING_BUSY; standing++)
        for (struct member *member = first(standing); member; member = TAILQ_NEXT(member, turn))
            if (!heaviest || member->bytes > heaviest->bytes)
                heaviest = member;
    return heaviest;
}

struct member *crowd_least_needed(void)
{
    return first(STANDING_STRANGER) ? first(STANDING_STRANGER) : first(STANDING_IDLE);
}
