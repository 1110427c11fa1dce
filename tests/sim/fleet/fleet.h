/*
 * The cluster in which problems are audited. It belongs to no scheduler: Nomad and Kubernetes
 * differ in a few policies here, and in how a `struct rendering` shows it. A host is a node, an app
 * a job, and a unit an allocation or a pod. All times are the run's, and 0 stands for "not yet".
 */
#ifndef TASKTALLY_SIM_FLEET_FLEET_H
#define TASKTALLY_SIM_FLEET_FLEET_H

#include "../model.h"

#define NEVER (INT64_MAX / 2)

enum { MAX_REPLICAS = 12, LOOP_FAILURES = 3 };

struct host {
    char name[16];
    int number, rack;
    const char *kernel, *runtime; /* their versions */
    int boots;
    bool is_off;  /* the truth */
    bool is_down; /* what the scheduler makes of it, a little later */
    bool is_cordoned, has_fault;
    int64_t registered_at; /* after its latest upgrade */
    int64_t switched_at, down_changed_at, fault_changed_at;
    int64_t drain_deadline;    /* 0 unless it is draining */
    int64_t busy_until;        /* with something harmless */
    struct incident *incident; /* that has struck it, until its audit is over */
    void *record;              /* the rendering's */
};

enum app_kind {
    SERVICE,
    SYSTEM,   /* one copy on each host */
    CRON,     /* its runs never overlap, and are retried */
    FREQUENT, /* dispatched on Nomad, and a CronJob on Kubernetes; never retried */
    ONE_OFF
};

enum rollout_state { ROLLING, ROLLED_OUT, ROLLOUT_FAILED };

struct rollout {
    enum rollout_state state;
    int revision; /* of the app, when it began */
    int64_t began_at, progressed_at;
    int64_t promote_at; /* when somebody approves its canary; 0 if it needs no approval */
    bool is_promoted;
};

struct app {
    char name[16];
    enum app_kind kind;
    int count;
    const char *registry;   /* the host of its image */
    struct host *only_host; /* to which a constraint pins it; or NULL */
    bool has_checks, has_canaries;
    int64_t download, warm_up; /* how long a unit takes to start, and then to pass its checks */
    int64_t period, run_time;

    int version;  /* of what its units run */
    int revision; /* rises with each submission, so also when it is scaled */
    int64_t submitted_at, launched_at, succeeded_at;
    int64_t success_was_due_at;
    bool is_stopped;
    bool is_whole;        /* each of its copies is ready */
    uint32_t failed_runs; /* a bit for each run that has ended, the latest lowest */
    struct rollout rollout;

    struct unit *units; /* the oldest first */
    struct unit **slots;
    struct unit *spare; /* the canary, or the pod that a rolling update adds */
    struct run *runs;
    struct host
        *next_host; /* which has the most room for its next unit; NULL leaves it to chance */

    int64_t crashed_at;         /* by chance */
    int64_t unwell_at;          /* when an audit last saw it short of a copy, or in a rollout */
    struct incident *incident;  /* as for a host */
    struct incident *harmed_by; /* the latest incident of a host that has cost it a unit */
    void *record;
};

struct run {
    struct run *prev, *next;
    struct app *app;
    struct unit *unit;
    unsigned serial;
    int luck; /* 0 to 99; an incident that strikes a share of the runs takes the lowest */
    int64_t due_at, ended_at;
    bool has_failed;
    void *record;
};

enum unit_state {
    REFUSED,
    UNPLACED,
    STARTING,
    BLOCKED,
    RUNNING,
    RESTARTING,
    /* From here on it is over. */
    SUCCEEDED,
    FAILED,
    STOPPED
};

enum ending { FINISHED, CRASHED, KILLED_FOR_MEMORY, COULD_NOT_START, REBOOTED };

/* What keeps a unit that has a host from starting. */
enum obstacle {
    NO_OBSTACLE,
    NO_ADDRESS,
    NO_REGISTRY,
    NO_IMAGE,
    ENDLESS_DOWNLOAD,
    NO_SECRET,
    NO_ARTIFACT,
    NO_CONFIG,
    OBSTACLE_COUNT
};

/* What a Nomad deployment makes of a unit. */
enum verdict { UNDECIDED, HEALTHY, UNHEALTHY };

struct attempt {
    int64_t started_at, ended_at;
    enum ending ending;
};

struct unit {
    struct unit *prev, *next;
    struct app *app;
    struct run *run;
    struct host *host;
    unsigned serial, predecessor, successor;
    int slot, version, revision;
    int rollout; /* the revision of the one that made it, or 0 */

    enum unit_state state;
    enum verdict verdict;
    bool is_held; /* a slot or a run has it */
    bool is_ready, is_canary, is_stopping, is_lost;
    enum obstacle obstacle; /* at its latest try */
    int64_t created_at, placed_at, started_at, judged_at, since;
    int64_t due_at; /* of its next start, its stop or its replacement */
    int luck;       /* of this attempt, in percent of the usual time to a crash */

    int ended_attempts, streak, reschedules;
    int64_t streak_began_at;
    struct attempt last;
    int64_t failed_at[LOOP_FAILURES];     /* across reschedules, the latest first */
    int64_t own_failed_at[LOOP_FAILURES]; /* likewise, of those that its host did not bring about */
    void *record;
};

/* The `show` functions are called after each change. */
struct rendering {
    const struct model *base; /* for its flags and its faults */
    void (*serve)(struct connection *connection);
    void (*show_host)(struct host *host);
    void (*show_app)(struct app *app);
    void (*show_rollout)(struct app *app);
    void (*show_run)(struct run *run);
    void (*show_unit)(struct unit *unit);
    void (*remove_app)(struct app *app);
    void (*remove_run)(struct run *run);
    void (*remove_unit)(struct unit *unit);
};

extern const struct rendering as_nomad, as_kubernetes;

struct fleet {
    bool is_kubernetes;
    const struct rendering *rendering;
    struct host *hosts;
    int host_count, rack_count;
    TT_VECTOR(struct app *) apps;
};

extern struct fleet fleet;

static inline bool is_over(const struct unit *unit) {
    return unit->state >= SUCCEEDED;
}

static inline bool is_batch(const struct app *app) {
    return app->kind >= CRON;
}

/* fleet.c. Gives the model for the world's settings. */
const struct model *fleet_start(bool is_kubernetes, int host_count, int rack_count);
void host_switch(struct host *host, bool off);
void host_set_fault(struct host *host, bool has_fault);

/* It is back before the scheduler misses it. Either version may be NULL, to leave it as it is. */
void host_upgrade(struct host *host, const char *kernel, const char *runtime);
void host_drain(struct host *host);
void host_uncordon(struct host *host);

/* How long the scheduler takes to call a host down. */
int64_t heartbeat_grace(void);

/* apps.c. An app is never freed, and only a one-off is ever stopped. */
struct app *app_add(struct app wanted);
void app_deploy(struct app *app);
void app_scale(struct app *app, int count);
void app_stop(struct app *app);

/* False once nothing is left of it. */
bool app_step(struct app *app);

/* runs.c */
void runs_step(struct app *app);

/* units.c. It gives the new unit the place of the old one, which may be NULL. */
void unit_replace(struct unit **place, struct unit wanted);
void unit_release(struct unit **place);
void unit_stop(struct unit *unit);
void unit_end_attempt(struct unit *unit, enum ending ending);
void unit_remove(struct unit *unit);

/* It may remove the unit. */
void unit_step(struct unit *unit);

#endif
