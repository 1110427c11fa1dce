/* Nomad's own options, and what is made from them for every command. */
#ifndef TASKTALLY_SOURCE_NOMAD_CLIENT_H
#define TASKTALLY_SOURCE_NOMAD_CLIENT_H

#include "source/nomad/model/cluster.h"
#include "source/nomad/watch/api.h"
#include "source/nomad/watch/consul_api.h"
#include "tasktally/source/scheduler.h"

struct tt_nomad_settings {
    struct tt_nomad_access access;
    struct tt_consul_access consul;
    int64_t check_rate;
    const char *ui;
    bool usage;
    int64_t usage_rate;
    const char *node; /* a node's ID, "local" for that of the agent, or NULL for the cluster */
};

struct tt_nomad_client {
    const struct tt_nomad_settings *settings;
    const struct tt_watch_settings *watch;
    struct tt_nomad_scope scope;
    struct tt_chosen_keys keys;
    bool sends_region;
    struct tt_url ui;        /* zero unless it was given */
    struct tt_nomad_api api; /* zero in `replay` */
    struct tt_consul_api consul;
};

static inline struct tt_lock_place tt_nomad_lock_place(const struct tt_watch_settings *watch) {
    const char *namespace = watch->lock.namespace;
    return (struct tt_lock_place){watch->lock.path, namespace ? namespace : "default"};
}

#endif
