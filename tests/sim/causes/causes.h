/*
 * An episode is one short run, in which up to two causes each harm many jobs, beside trouble that
 * has nothing to do with them. Each cause must page once, by its own name.
 */
#ifndef TASKTALLY_SIM_CAUSES_CAUSES_H
#define TASKTALLY_SIM_CAUSES_CAUSES_H

#include "../incidents/incident.h"

enum { MAX_CAUSES = 2, MAX_BYSTANDERS = 6, SHAPE_COUNT = 14 };

struct shape {
    const char *name;
    enum target target;
    enum harm harm;
    const char *culprit; /* what its page must name; NULL for a node */
};

/* A cause that is wrong in several ways counts as the first of these. */
enum finding { NOT_EVIDENT, MISSED, LATE, PAGED_MORE, RIGHT, FINDING_COUNT };

struct cause {
    const struct shape *shape;
    TT_VECTOR(struct host *) hosts;
    TT_VECTOR(struct app *) users; /* of a dependency */
    struct host *only_host;        /* a sound one to which they are all pinned; or NULL */
    bool has_recurring_users;
    bool is_by_change; /* its hosts are upgraded, or its database is stopped */
    struct app *database;
    struct incident *incident; /* once it has begun */
    int starts_left;           /* jobs that have yet to meet it with a new copy */
    struct sim_event beginning, next_start;

    /* The rest is the audit's. */
    int64_t evident_at, paged_at;
    TT_VECTOR(const struct app *) stragglers; /* which paged after the mending */
    bool has_paged_more;
    enum finding finding;
};

struct episode {
    struct cause causes[MAX_CAUSES];
    struct incident *bystanders[MAX_BYSTANDERS]; /* jobs with trouble of their own */
    int cause_count, bystander_count;
    bool blames_innocent, hides_problem;
};

extern struct episode episode;

/* episode.c. Even seeds are of Nomad, and odd ones of Kubernetes. */
void run_episode(void);
struct app *add_plain_service(struct app app);

/* One with several copies, no trouble of its own and no rollout under way; or NULL. */
struct app *any_settled_service(void);

/* grammar.c. The causes are drawn before the daemon starts, and begin later. */
extern const struct shape shapes[SHAPE_COUNT];
void draw_causes(void);
void begin_causes(void);

/* audit.c */
void causes_audit_start(void);
void causes_audit_end(void);

/* tally.c. As rates.c does for incidents. */
void tally_start(void);
void tally_add_episode(void);
double tally_print(void);

#endif
