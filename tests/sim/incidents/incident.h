/* An incident is a true cause of trouble: what it strikes, how, how much of it, and how steadily.
 */
#ifndef TASKTALLY_SIM_INCIDENTS_INCIDENT_H
#define TASKTALLY_SIM_INCIDENTS_INCIDENT_H

#include "../fleet/fleet.h"

/* Of checks or a fault that come and go. */
#define LONGEST_LULL (45 * TT_SECOND)

enum target {
    A_COPY, /* of a service, and whatever replaces it */
    A_SERVICE,
    A_SYSTEM_JOB,
    A_NEW_VERSION,
    A_CRON,
    A_FREQUENT_JOB,
    A_ONE_OFF,
    A_NODE,
    A_RACK,
    /* Only an episode of causes draws these. */
    A_KERNEL,
    A_RUNTIME,
    A_DEPENDENCY, /* of the apps that point to the incident */
    TARGET_COUNT
};

enum harm {
    CRASHES,
    RUNS_OUT_OF_MEMORY,
    LACKS_IMAGE,
    LACKS_CONFIG,
    FAILS_CHECKS,
    HAS_NO_ROOM,
    IS_REFUSED,
    GOES_DOWN,
    REPORTS_FAULT,
    /* Only an episode of causes draws these. */
    LACKS_ADDRESS,
    HANGS_IN_DOWNLOAD,
    LACKS_REGISTRY,
    LACKS_ARTIFACT,
    LACKS_SECRET,
    HARM_COUNT
};

/* An incident that is wrong in several ways counts as the first that happened. */
enum outcome {
    PAGED_RIGHTLY,
    NEVER_PAGED,
    PAGED_LATE,
    PAGED_WRONG_KIND,
    PAGED_TWICE,
    PAGED_FOR_ANOTHER,
    RESOLVED_EARLY,
    STAYED,
    OUTCOME_COUNT
};

struct incident {
    struct incident *prev, *next;
    enum target target;
    enum harm harm;
    char subject[16]; /* the name that its page must have */
    struct app *app;  /* NULL if it strikes hosts or many apps, which then point to it */
    int rack;
    int first_version, last_version;
    int percent;      /* of the app's copies or runs */
    int64_t pace;     /* how long a unit runs before it crashes */
    bool is_unsteady; /* a crash takes minutes; anything else comes and goes */
    bool is_harmless; /* it is too brief to page for */
    bool is_acting;
    int64_t began_at, mended_at;
    struct sim_event next_turn;
    int64_t longest_pause; /* between two failures of one copy */
    int turns;             /* how often it has begun to act */

    /* When a change brought it about, or 0. It was of that app, or else of its hosts. */
    int64_t changed_at;
    const struct app *changed_app;

    /* The rest is the audit's. */
    bool has_naming;
    enum outcome outcome;
    int pages;
    bool is_evident, is_paging;
    int64_t watched_for; /* since it became evident, or since the recovery */
    int64_t mend_at;
};

/* Those that have begun, and whose audit is not over. */
extern struct incident *open_incidents;

/* grammar.c. Each does nothing if the fleet has nothing free for the incident that it draws. */
void begin_any_incident(void);
void begin_brief_trouble(void);

/* incident.c */
struct incident *incident_begin(struct incident wanted);
void incident_mend(struct incident *incident);
void incident_close(struct incident *incident);
bool incident_strikes(const struct incident *incident, const struct unit *unit);

/* The incident that does that to the unit just now, or NULL. */
const struct incident *cause_of(const struct unit *unit, enum harm harm);

const char *target_name(enum target target);

/* As in "a rack goes down". */
struct tt_time_text class_name(enum target target, enum harm harm, bool is_unsteady);

/* chores.c. Something harmless happens about that often. */
void chores_start(int64_t interval);

#endif
