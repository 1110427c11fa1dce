#include "source/mesos/model/cluster.h"

#include "source/baseline.h"
#include "source/mesos/model/clocks.h"
#include "source/mesos/model/launches.h"
#include "source/mesos/model/restarts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ARRIVALS_BETWEEN_FORGETTING = 10000, FRAMEWORKS_BETWEEN_TIDYING = 1000 };

void tt_mesos_cluster_init(struct tt_mesos_cluster *cluster, struct tt_tracker *tracker,
                           struct tt_mesos_namer *namer, bool live) {
    static const struct tt_row_type marks =
                                        TT_ROW_TYPE("marks", struct tt_mesos_marks, agents_listed),
                                    clock =
                                        TT_ROW_TYPE("clock", struct tt_mesos_clock, has_horizon);
    *cluster =
        (struct tt_mesos_cluster){.tracker = tracker,
                                  .marks = tt_shelf_single(tt_tracker_shelf(tracker), &marks),
                                  .clocks = tt_shelf_open(tt_tracker_shelf(tracker), &clock),
                                  .namer = namer,
                                  .live = live,
                                  .baseline_due = live && tt_baseline_is_due(tracker)};
    tt_mesos_launches_restore(cluster);
}

static void remove_framework(struct tt_mesos_cluster *cluster,
                             struct tt_known_framework *framework) {
    free(framework->name);
    tt_table_remove(&cluster->frameworks, framework);
}

static void remove_agent(struct tt_mesos_cluster *cluster, struct tt_known_agent *agent) {
    tt_tracker_remove_node(tt_tracker_node(cluster->tracker, tt_table_key(agent)));
    free(agent->pid);
    tt_table_remove(&cluster->agents, agent);
}

void tt_mesos_cluster_free(struct tt_mesos_cluster *cluster) {
    TT_EACH (struct tt_known_framework, framework, &cluster->frameworks)
        remove_framework(cluster, framework);
    TT_EACH (struct tt_known_agent, agent, &cluster->agents)
        remove_agent(cluster, agent);
    tt_mesos_free_vacancies(cluster);

    free(cluster->unsettled.items);
    tt_buf_free(&cluster->key);
}

struct tt_known_framework *tt_mesos_framework(struct tt_mesos_cluster *cluster, struct tt_text id) {
    char key[TT_FRAMEWORK_KEY + 1];
    snprintf(key, sizeof key, "%016" PRIx64, tt_text_fingerprint(id));
    return tt_table_ensure(&cluster->frameworks, tt_text_of(key),
                           sizeof(struct tt_known_framework));
}

struct tt_known_framework *tt_mesos_framework_of(struct tt_mesos_cluster *cluster,
                                                 const struct tt_unit *unit) {
    return tt_table_ensure(&cluster->frameworks, tt_text_cut(tt_table_key(unit), TT_FRAMEWORK_KEY),
                           sizeof(struct tt_known_framework));
}

struct tt_known_framework *tt_mesos_learn_framework(struct tt_mesos_cluster *cluster,
                                                    const struct tt_mesos_framework *seen) {
    struct tt_known_framework *framework = tt_mesos_framework(cluster, seen->id);
    cluster->key.len = 0;
    tt_mesos_name_framework(cluster->namer, seen->name, &cluster->key);
    tt_text_store(&framework->name, tt_buf_text(&cluster->key));
    framework->stale = false;
    return framework;
}

void tt_mesos_describe_framework(struct tt_mesos_cluster *cluster,
                                 struct tt_known_framework *framework,
                                 const struct tt_mesos_framework *seen, bool present) {
    framework->present = present;
    framework->active = present && seen->active;
    framework->seen_in = cluster->generation;
    for (size_t i = 0; i < TT_RESOURCE_COUNT; i++) {
        framework->reported[i] = seen->used[i];
        framework->offered[i] = seen->offered[i];
    }
    if (!framework->unsettled)
        *TT_PUSH(cluster->unsettled) = framework;
    framework->unsettled = true;
}

void tt_mesos_settle_frameworks(struct tt_mesos_cluster *cluster) {
    while (cluster->unsettled.count) {
        struct tt_known_framework *framework = cluster->unsettled.items[--cluster->unsettled.count];
        for (size_t i = 0; i < TT_RESOURCE_COUNT; i++)
            framework->overhead[i] = fmax(0, framework->reported[i] - framework->live[i]);
        framework->unsettled = false;
    }
}

void tt_mesos_apply_agent(struct tt_mesos_cluster *cluster, const struct tt_mesos_agent *seen,
                          enum tt_agent_news news) {
    bool joins = !cluster->reading_snapshot && !tt_table_find(&cluster->agents, seen->id);
    cluster->agents_joined |= joins;
    cluster->arrivals += joins;
    struct tt_known_agent *agent = tt_table_ensure(&cluster->agents, seen->id, sizeof *agent);
    if (news == TT_AGENT_REMOVED) {
        remove_agent(cluster, agent);
        return;
    }
    struct tt_node_report report = {.id = seen->id,
                                    .name = seen->hostname,
                                    .state = TT_NODE_IS_DOWN,
                                    .retired =
                                        tt_tracker_node(cluster->tracker, seen->id)->retired};
    if (news == TT_AGENT_REGISTERED) {
        report.state = seen->state;
        report.retired = seen->state == TT_NODE_IS_DRAINING || seen->state == TT_NODE_IS_INELIGIBLE;
    }
    report.properties[TT_PROPERTY_RACK].name = seen->rack;
    report.properties[TT_PROPERTY_AGENT].version = seen->version;
    memcpy(report.chosen, seen->chosen, sizeof report.chosen);
    tt_tracker_see_node(cluster->tracker, &report);
    agent->seen_in = cluster->generation;
    agent->in_doubt = false;
    tt_text_store(&agent->pid, seen->pid);
    if (news == TT_AGENT_REGISTERED)
        tt_mesos_note_registration(cluster, seen);
    agent->recovering = news == TT_AGENT_RECOVERING;
    agent->missed_baseline |= agent->recovering && cluster->baseline_due;
}

void tt_mesos_sweep_members(struct tt_mesos_cluster *cluster) {
    TT_EACH (struct tt_known_agent, agent, &cluster->agents) {
        agent->missed_baseline &= agent->recovering;
        if (agent->seen_in < cluster->generation)
            remove_agent(cluster, agent);
    }
    /* This takes the nodes that only the state file has told of. */
    uint32_t listing = tt_listing_latest(cluster->tracker, TT_KIND_NODE);
    tt_listing_end(cluster->tracker, &(struct tt_listing){.kind = TT_KIND_NODE, .number = listing});
    TT_EACH (struct tt_known_framework, framework, &cluster->frameworks)
        framework->present &= framework->seen_in == cluster->generation;
}

/* A snapshot that is being read holds pointers to frameworks, so none is gone meanwhile. */
static bool is_gone(const struct tt_mesos_cluster *cluster,
                    const struct tt_known_framework *framework) {
    return !framework->present && !framework->live_tasks && !framework->unsettled &&
           !cluster->reading_snapshot;
}

/* A framework that is gone stays for one more round, since a late task may still need its name. */
static void forget_frameworks(struct tt_mesos_cluster *cluster) {
    TT_EACH (struct tt_known_framework, framework, &cluster->frameworks) {
        if (framework->stale && is_gone(cluster, framework))
            remove_framework(cluster, framework);
        else
            framework->stale = is_gone(cluster, framework);
    }
    cluster->frameworks_kept = tt_table_count(&cluster->frameworks);
}

void tt_mesos_tidy(struct tt_mesos_cluster *cluster) {
    if (cluster->reading_snapshot)
        return;
    /* A round walks all frameworks, so the more there are, the more must have come to earn one. */
    size_t count = tt_table_count(&cluster->frameworks),
           kept = TT_MIN(cluster->frameworks_kept, count);
    cluster->frameworks_kept = kept;
    if (count - kept >= FRAMEWORKS_BETWEEN_TIDYING + kept / 4)
        forget_frameworks(cluster);
    if (cluster->arrivals >= ARRIVALS_BETWEEN_FORGETTING)
        tt_mesos_forget_launches(cluster);
}

/* Mesos keeps resources to three decimals. Rounding hides the error of adding up floats. */
static double thousandths(double amount) {
    return round(fmax(amount, 0) * 1000) / 1000;
}

static void emit_framework(const struct tt_known_framework *framework, struct tt_point *point,
                           const struct tt_outlet *outlet) {
    point->tags[TT_TAG_NAMESPACE] = framework->name;
    tt_emit(outlet, point, TT_MESOS_FRAMEWORK_ACTIVE, framework->active);
    for (int i = 0; i < TT_RESOURCE_COUNT; i++) {
        /* No event tells of an executor's end. It seldom outlives the framework's last task, so
         * its share is dropped then. */
        double used =
            framework->live_tasks ? thousandths(framework->live[i] + framework->overhead[i]) : 0;
        tt_emit(outlet, point, TT_MESOS_FRAMEWORK_USED + i, used);
        tt_emit(outlet, point, TT_MESOS_FRAMEWORK_OFFERED + i, thousandths(framework->offered[i]));
        tt_emit(outlet, point, TT_MESOS_FRAMEWORK_TOTAL + i,
                used + thousandths(framework->offered[i]));
    }
}

void tt_mesos_emit_resources(struct tt_mesos_cluster *cluster, const struct tt_outlet *outlet) {
    const struct tt_directory *directory = tt_tracker_directory(cluster->tracker);
    struct tt_point point;
    tt_directory_describe(directory, (struct tt_subject){0}, &point);
    TT_EACH (struct tt_known_framework, framework, &cluster->frameworks) {
        if (framework->present)
            emit_framework(framework, &point, outlet);
        else if (is_gone(cluster, framework) && framework->seen_in != cluster->generation)
            remove_framework(cluster, framework);
    }
    struct sum {
        bool is_live;
        double reserved[TT_DISK + 1];
    } *sums = tt_alloc(directory->numbered.workloads * sizeof *sums);
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(cluster->tracker)) {
        struct sum *sum = &sums[unit->tasks->workload->number];
        for (int i = 0; i <= TT_DISK && tt_unit_is_live(unit); i++) {
            sum->is_live = true;
            sum->reserved[i] += unit->tasks->reserved[i];
        }
    }
    TT_EACH (const struct tt_workload, workload, &directory->workloads) {
        const struct sum *sum = &sums[workload->number];
        tt_directory_describe(directory, (struct tt_subject){.workload = workload}, &point);
        for (int i = 0; sum->is_live && i <= TT_DISK; i++)
            tt_emit(outlet, &point, TT_MESOS_TASK_CPUS + i, thousandths(sum->reserved[i]));
    }
    free(sums);
}
