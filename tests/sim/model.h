/* What the machine, the faults and the checks ask of a model scheduler. */
#ifndef TASKTALLY_SIM_MODEL_H
#define TASKTALLY_SIM_MODEL_H

#include "faults.h"
#include "machine/connection.h"

struct model {
    /* Adds the flags that make the daemon watch it. */
    void (*add_flags)(struct tt_buf *flags);
    void (*start)(void);

    /* Fails the run if the host is none of its servers. */
    int (*server_named)(const char *host);
    void (*serve)(struct connection *connection);
    void (*forget)(struct connection *connection);

    /* Turns on or off a lasting condition. Each model ignores the faults that are not its own. */
    void (*set_fault)(enum fault fault, bool on);
    /* What a fault does once, as it begins. */
    void (*strike)(enum fault fault);

    /* Nothing happens in the cluster until that time. */
    void (*hold_until)(int64_t time);
    int (*running_task_count)(void);

    /* The copy that holds the lock of --ha, or NULL. */
    struct copy *(*lock_holder)(void);

    /* Stops all work, and returns when the cluster has forgotten it. */
    void (*empty)(void);

    /* The state file always has some notes, such as where each list was. A day makes thousands. */
    int most_records_when_empty;
};

extern const struct model nomad_model, kubernetes_model;

/* The one that this run uses. */
extern const struct model *model;

static inline struct copy *lock_holder(void) {
    return model->lock_holder ? model->lock_holder() : NULL;
}

#endif
