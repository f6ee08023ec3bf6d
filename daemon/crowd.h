/* A loop's connections, ranked by who goes first when connections or memory run short. So a flood
 * of strangers displaces only older strangers, and never keeps a newcomer out. Only the loop's
 * thread may call. */
#ifndef DAEMON_CROWD_H
#define DAEMON_CROWD_H

#include <stddef.h>
#include <sys/queue.h>

enum standing {
    STANDING_STRANGER, /* has shown no token or ticket */
    STANDING_IDLE,
    STANDING_BUSY,
    STANDINGS
};

/* All zeros is a stranger that holds nothing. */
struct member {
    TAILQ_ENTRY(member) turn;
    enum standing standing;
    size_t bytes;
};

void crowd_join(struct member *member);
void crowd_leave(struct member *member);
void crowd_rank(struct member *member, enum standing standing);

/* Records how much memory a member holds. */
void crowd_weigh(struct member *member, size_t bytes);

/* These two give the member to close, or NULL. */

/* The oldest stranger if strangers hold too much, or the heaviest of the rest if those do. */
struct member *crowd_overweight(void);

/* The oldest stranger, or else whoever has been idle longest. */
struct member *crowd_least_needed(void);

#endif
