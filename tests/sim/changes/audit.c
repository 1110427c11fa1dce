#include "changes.h"

#include "../causes/causes.h"
#include "../incidents/audit.h"
#include "../seed.h"
#include "../trace.h"
#include "tasktally/core/judgement/judge.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

bool audits_changes;

enum naming { NAMED_NONE, NAMED_ITS_OWN, NAMED_ANOTHER, NAMINGS };

/* By whether a change caused the incident. */
static int (*namings)[2][TARGET_COUNT][NAMINGS];

void changes_start(void) {
    namings =
        mmap(NULL, sizeof *namings, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    EXPECT(namings != MAP_FAILED);
}

static bool is_host_of(const struct incident *incident, const char *name) {
    for (int i = 0; i < fleet.host_count && name; i++)
        if (strcmp(fleet.hosts[i].name, name) == 0)
            return fleet.hosts[i].incident == incident;
    return false;
}

static bool is_problem_of(const struct incident *incident, const struct tt_finding *finding) {
    const char *name = finding->domain         ? finding->domain->value
                       : finding->subject.node ? tt_node_name(finding->subject.node)
                       : finding->subject.job  ? finding->subject.job->id
                                               : finding->cause.value;
    struct tt_text subject = tt_text_of(incident->subject);
    return tt_text_is(subject, name) ||
           (finding->cause.kind && tt_text_is(subject, tt_cause_name(finding->cause.kind))) ||
           (finding->domain && tt_text_ends(tt_text_of(name), incident->subject));
}

/* The right job or node is not enough, since it may have had another change a little earlier. */
static bool is_its_change(const struct incident *incident, const struct tt_cluster_change *change) {
    if (!incident->changed_at || change->time < EPOCH + incident->changed_at - 2 * TT_SECOND)
        return false;
    if (!incident->changed_app)
        return is_host_of(incident, change->node);
    return tt_text_is(tt_text_of(change->job), incident->changed_app->name) &&
           change->time < EPOCH + incident->changed_at + 30 * TT_SECOND;
}

static void note(struct incident *incident, const struct tt_cluster_change *change) {
    enum naming naming = !change                           ? NAMED_NONE
                         : is_its_change(incident, change) ? NAMED_ITS_OWN
                                                           : NAMED_ANOTHER;
    bool is_caused = incident->changed_at != 0;
    incident->has_naming = true;
    (*namings)[is_caused][incident->target][naming]++;
    if (naming != (is_caused ? NAMED_ITS_OWN : NAMED_NONE))
        trace(TRACE_NOTHING, "seed %" PRIu64 ": change: %s: %s: %s", current_seed,
              incident->subject,
              class_name(incident->target, incident->harm, incident->is_unsteady).text,
              change ? change->summary : "none is named");
}

void find_problems(struct tt_judge *judge, int64_t now,
                   struct tt_coverage coverage) __asm__("__real_tt_judge_find_problems");
void audit_problems(struct tt_judge *judge, int64_t now,
                    struct tt_coverage coverage) __asm__("__wrap_tt_judge_find_problems");

/* No gauge carries a change, so this looks at each round's problems. The first to page counts. */
void audit_problems(struct tt_judge *judge, int64_t now, struct tt_coverage coverage) {
    find_problems(judge, now, coverage);
    for (size_t i = 0; i < judge->problems.open.count && audits_changes; i++) {
        const struct tt_problem *problem = judge->problems.open.items[i];
        for (struct incident *incident = open_incidents;
             incident && problem->has_paged && !problem->shared_cause; incident = incident->next)
            if (!incident->has_naming && !incident->is_harmless &&
                is_problem_of(incident, &problem->finding))
                note(incident, problem->change);
    }
}

/* The new kernel is one that sound nodes have, so that no domain is made for it. */
static void end_upgrade(void *context) {
    struct host *host = context;
    if (!host->incident)
        host_upgrade(host, strcmp(host->kernel, "6.1.0-21") ? "6.1.0-21" : "6.1.0-18", NULL);
    host_switch(host, false);
}

/* Each node is rebooted into a harmless kernel about twice a day, one at a time. */
static void upgrade_any_host(void *event) {
    static struct sim_event end = {.fire = end_upgrade};
    int64_t downtime = heartbeat_grace() + random_between(FOR_PLAN, 10, 70) * TT_SECOND;
    schedule(event, downtime + random_between(FOR_PLAN, 1, 24 * TT_HOUR / fleet.host_count));
    struct host *host = &fleet.hosts[random_below(FOR_PLAN, fleet.host_count)];
    if (host->incident || now() < host->busy_until ||
        !tt_text_starts(tt_text_of(host->kernel), "6.1."))
        return;
    host_switch(host, true);
    host->busy_until = now() + downtime;
    end.context = host;
    schedule(&end, downtime);
}

void run_changes(void) {
    static struct sim_event next_upgrade = {.fire = upgrade_any_host, .context = &next_upgrade};
    audits_changes = true;
    schedule(&next_upgrade, 5 * TT_MINUTE);
    (current_seed % 6 < 2 ? run_incidents : run_episode)();
}

/* Gives the percentage that was right. */
static double print_rows(bool is_caused) {
    int sums[NAMINGS] = {0};
    printf("%-24s%9s%9s%9s\n", is_caused ? "Caused by a change" : "Other incidents", "none",
           "its own", "another");
    for (enum target target = 0; target < TARGET_COUNT; target++) {
        const int *row = (*namings)[is_caused][target];
        for (int i = 0; i < NAMINGS; i++)
            sums[i] += row[i];
        if (row[NAMED_NONE] + row[NAMED_ITS_OWN] + row[NAMED_ANOTHER])
            printf("  %-22s%9d%9d%9d\n", target_name(target), row[NAMED_NONE], row[NAMED_ITS_OWN],
                   row[NAMED_ANOTHER]);
    }
    int all = sums[NAMED_NONE] + sums[NAMED_ITS_OWN] + sums[NAMED_ANOTHER],
        right = sums[is_caused ? NAMED_ITS_OWN : NAMED_NONE];
    double percent = 100.0 * right / TT_MAX(all, 1);
    printf("%d of %d named %s: %.1f%%\n", right, all, is_caused ? "their change" : "none", percent);
    return percent;
}

double changes_print(void) {
    double caused = print_rows(true), others = print_rows(false);
    return TT_MIN(caused, others);
}
