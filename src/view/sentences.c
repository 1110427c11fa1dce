/* Puts a problem into one sentence, and names the command to run next. */
#include "tasktally/view/view.h"

enum { MAX_NAME_SHOWN = 100 };

static const char *const failures[TT_REASON_COUNT] = {
    [TT_REASON_EXIT] = "it exits",
    [TT_REASON_SIGNAL] = "it is killed by a signal",
    [TT_REASON_OOM] = "it runs out of memory",
    [TT_REASON_DISK] = "it runs out of disk",
    [TT_REASON_TIMEOUT] = "it runs out of time",
    [TT_REASON_HEALTH] = "it fails its health check",
    [TT_REASON_DRIVER] = "its driver cannot run it",
    [TT_REASON_ARTIFACT] = "an artifact cannot be fetched",
    [TT_REASON_TEMPLATE] = "a template fails",
    [TT_REASON_SECRET] = "it cannot get a secret",
    [TT_REASON_CONFIG] = "its configuration is refused",
    [TT_REASON_SETUP] = "it cannot be set up",
    [TT_REASON_LOST] = "it is lost with its node",
};

static const char *const waits[TT_REASON_COUNT] = {
    [TT_REASON_TEMPLATE] = "it waits for a template",
    [TT_REASON_ARTIFACT] = "it waits for an artifact",
    [TT_REASON_DRIVER] = "it waits for its image or its driver",
    [TT_REASON_PRESTART] = "it waits for a prestart task",
    [TT_REASON_SECRET] = "it waits for a secret",
    [TT_REASON_CONFIG] = "its configuration is refused",
    [TT_REASON_SETUP] = "its setup fails",
};

static const char *const shortages[TT_REASON_COUNT] = {
    [TT_REASON_CPU] = "no node has enough cpu",
    [TT_REASON_MEMORY] = "no node has enough memory",
    [TT_REASON_DISK] = "no node has enough disk",
    [TT_REASON_NETWORK] = "no node has its ports or network free",
    [TT_REASON_DEVICES] = "no node has its devices free",
    [TT_REASON_CAPACITY] = "the nodes are at their limit",
    [TT_REASON_QUOTA] = "its quota is used up",
    [TT_REASON_CONSTRAINT] = "a constraint rules out every node",
    [TT_REASON_NO_NODES] = "there are no nodes for it",
};

static const char *words_for(const char *const *theirs, const char *const *phrases,
                             enum tt_reason reason) {
    if (theirs && theirs[reason])
        return theirs[reason];
    return phrases[reason] ? phrases[reason] : "the cause is not known";
}

static const char *plural(uint32_t count) {
    return count == 1 ? "" : "s";
}

static void put_name(struct tt_buf *out, const char *name) {
    struct tt_text shown = tt_text_cut(tt_text_of(name), MAX_NAME_SHOWN);
    tt_buf_add(out, shown);
    tt_buf_puts(out, name[shown.len] ? "..." : "");
}

static void put_job(struct tt_buf *out, const char *namespace, const char *kind, const char *job) {
    if (strcmp(namespace, "default") != 0) {
        put_name(out, namespace);
        tt_buf_put(out, '/');
    }
    if (kind) {
        put_name(out, kind);
        tt_buf_put(out, '/');
    }
    put_name(out, job);
}

void tt_view_put_subject(struct tt_buf *out, const struct tt_words *words,
                         const struct tt_subject *subject) {
    if (!subject->job) {
        put_name(out, tt_node_name(subject->node));
        return;
    }
    put_job(out, subject->job->namespace, tt_view_kind_of(subject->job), subject->job->id);
    bool names_group = subject->group && subject->job->groups->next_of_job;
    bool names_task = subject->workload && strcmp(subject->workload->name, subject->job->id) != 0;
    if (names_group) {
        tt_buf_puts(out, " (group ");
        put_name(out, subject->group->name);
    }
    if (names_task) {
        tt_buf_printf(out, "%s%s ", names_group ? ", " : " (", tt_word(words, "task"));
        put_name(out, subject->workload->name);
    }
    tt_buf_puts(out, names_group || names_task ? ")" : "");
}

static void put_failure(struct tt_buf *out, const struct tt_words *words, enum tt_reason reason,
                        const struct tt_logged_failure *failure) {
    reason = failure ? tt_view_reason(failure) : reason;
    tt_buf_printf(out, ": %s", words_for(words->failures, failures, reason));
    const struct tt_detail *detail = failure ? failure->detail : NULL;
    if (detail && detail->has_exit_code && reason == TT_REASON_EXIT)
        tt_buf_printf(out, " with code %d", detail->exit_code);
}

static void put_symptom(struct tt_buf *out, const struct tt_view_problem *problem,
                        enum tt_problem_kind kind) {
    const struct tt_finding *finding = problem->finding;
    const struct tt_words *words = problem->cluster->scheduler->words;
    const char *unit = tt_word(words, "allocation");
    uint32_t count = finding->count;
    switch (kind) {
    case TT_PROBLEM_CRASH_LOOP:
        if (finding->recurs || !finding->streak)
            tt_buf_puts(out, " fails again and again");
        else
            tt_buf_printf(out, " has failed %u%s times in a row", finding->streak,
                          finding->streak == UINT8_MAX ? " or more" : "");
        if (count > 1)
            tt_buf_printf(out, ", one of %u copies that keep failing", count);
        put_failure(out, words, finding->symptom_reason, problem->failure);
        break;
    case TT_PROBLEM_BLOCKED:
        tt_buf_puts(out, " does not start");
        if (count > 1)
            tt_buf_printf(out, " in %u %ss", count, unit);
        tt_buf_printf(out, ": %s", words_for(words->waits, waits, finding->symptom_reason));
        break;
    case TT_PROBLEM_UNPLACED:
        tt_buf_printf(out, " cannot place %u %s%s: %s", count, unit, plural(count),
                      words_for(NULL, shortages, finding->symptom_reason));
        break;
    case TT_PROBLEM_FAILED:
        tt_buf_puts(out, " has failed");
        if (count > 1)
            tt_buf_printf(out, " %u times%s", count,
                          finding->recurs ? " between runs that succeeded" : "");
        put_failure(out, words, finding->symptom_reason, problem->failure);
        break;
    case TT_PROBLEM_UNHEALTHY:
        tt_buf_printf(out, " runs, but is not %s in %u %s%s", tt_word(words, "healthy"), count,
                      unit, plural(count));
        break;
    case TT_PROBLEM_BELOW_STRENGTH:
        tt_buf_printf(out, " is %u %s%s short", count, unit, plural(count));
        break;
    case TT_PROBLEM_MISSED_RUNS:
        tt_buf_printf(out, " has missed %u scheduled run%s", count, plural(count));
        if (problem->failure)
            put_failure(out, words, TT_REASON_NONE, problem->failure);
        else
            tt_buf_puts(out, problem->unit_id ? ": one has not finished" : "");
        break;
    default:
        tt_buf_puts(out, " did not become healthy in time");
    }
}

static void put_wait(struct tt_buf *out, const struct tt_view_problem *problem) {
    tt_buf_puts(out, " It is in ");
    put_name(out, problem->wait->state);
    if (problem->node && *problem->node) {
        tt_buf_puts(out, " on ");
        put_name(out, problem->node);
    }
    if (problem->wait->image)
        tt_buf_printf(out, ", with the image %s", problem->wait->image);
    tt_buf_put(out, '.');
}

static void put_trait(struct tt_buf *out, const struct tt_view_problem *problem, size_t nth,
                      const char *key, const char *value) {
    tt_buf_printf(out, "%s%s ", nth ? " and " : "",
                  tt_word(problem->cluster->scheduler->words, key));
    put_name(out, value);
}

static void put_contrast(struct tt_buf *out, const struct tt_view_problem *problem) {
    const struct tt_contrast *contrast = problem->contrast;
    tt_buf_printf(out, " It fails on %u of %u copies on ", contrast->with.failing,
                  contrast->with.all);
    for (size_t i = 0; i < contrast->trait_count; i++)
        put_trait(out, problem, i, contrast->traits[i].key, contrast->traits[i].value);
    tt_buf_printf(out, ", and on %u of %u other%s.", contrast->without.failing,
                  contrast->without.all, plural(contrast->without.all));
}

static void put_twins(struct tt_buf *out, const struct tt_view_problem *problem) {
    tt_buf_puts(out, " The cause may as well be their ");
    for (size_t i = 0; i < problem->twin_count; i++)
        put_trait(out, problem, i, problem->twins[i].key, problem->twins[i].value);
    tt_buf_put(out, '.');
}

/* It goes by the problem's beginning and not by the clock, so the sentence holds still. */
static void put_change(struct tt_buf *out, const struct tt_view_problem *problem) {
    const struct tt_cluster_change *change = problem->change;
    if (!change)
        return;
    int64_t lag = problem->finding->since - change->time;
    if (lag < TT_SECOND)
        tt_buf_puts(out, " It began just after ");
    else if (lag < 2 * TT_MINUTE)
        tt_buf_printf(out, " It began %d s after ", (int)(lag / TT_SECOND));
    else
        tt_buf_printf(out, " It began %d min after ", (int)(lag / TT_MINUTE));
    const struct tt_job *job = problem->finding->subject.job;
    bool is_of_another = change->job && !(job && strcmp(job->id, change->job) == 0 &&
                                          strcmp(job->namespace, change->namespace) == 0);
    tt_buf_printf(out, "%s.", is_of_another ? change->summary : change->phrase);
}

static void put_record(struct tt_buf *out, const struct tt_view_problem *problem) {
    static const char *const ordinals[] = {"second", "third",   "fourth", "fifth",
                                           "sixth",  "seventh", "eighth", "ninth"};
    if (problem->record_times < 2)
        return;
    if (problem->record_times - 2 < TT_COUNT_OF(ordinals))
        tt_buf_printf(out, " It is the %s time", ordinals[problem->record_times - 2]);
    else
        tt_buf_printf(out, " That makes %u times", problem->record_times);
    int64_t span = problem->finding->since - problem->record_since;
    int hours = (int)((span + TT_HOUR - 1) / TT_HOUR);
    if (hours <= 1)
        tt_buf_puts(out, " in an hour.");
    else if (hours < 48)
        tt_buf_printf(out, " in %d hours.", hours);
    else
        tt_buf_printf(out, " in %d days.", (hours + 12) / 24);
}

static void put_place(struct tt_buf *out, const struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    if (finding->domain) {
        tt_buf_printf(out, "The %u node%s of %s ", finding->count, plural(finding->count),
                      tt_word(problem->cluster->scheduler->words, problem->domain_key));
        put_name(out, finding->domain->value);
    } else {
        tt_buf_puts(out, "Node ");
        put_name(out, tt_node_name(finding->subject.node));
    }
    if (finding->symptom == TT_PROBLEM_NODE_DOWN) {
        tt_buf_puts(out, finding->recurs       ? " keeps going down, though it is up just now"
                         : finding->count == 1 ? " is down"
                                               : " are down");
    } else if (finding->symptom == TT_PROBLEM_UNHEALTHY) {
        tt_buf_puts(out, " reports a fault: ");
        put_name(out,
                 finding->subject.node->fault ? finding->subject.node->fault : "it comes and goes");
    } else {
        tt_buf_printf(out, " fail%s jobs that do well elsewhere", finding->count == 1 ? "s" : "");
    }
}

/*
 * The unit for a command to name, or NULL. An example may be one that the scheduler has forgotten.
 * What the census names and the tracker lacks is the outcome of a run, which outlasts its units.
 */
static const char *unit_to_read(const struct tt_view_problem *problem) {
    const struct tt_tracker *tracker = problem->cluster->source->tracker;
    const char *outcome =
        problem->finding->subject.job ? tt_view_problem_of(problem)->unit_id : NULL;
    if (!problem->unit_id || tt_tracker_find(tracker, tt_text_of(problem->unit_id)))
        return problem->unit_id;
    return outcome && *outcome && !tt_tracker_find(tracker, tt_text_of(outcome)) ? outcome : NULL;
}

/* Logs help if the program itself went wrong. Otherwise the scheduler's events say more. */
static enum tt_next_step step_for(const struct tt_view_problem *problem, const char *unit_id) {
    const struct tt_finding *finding = problem->finding;
    if (finding->domain && (finding->kind == TT_PROBLEM_NODE_DOWN || !problem->failure || !unit_id))
        return TT_LIST_NODES;
    if (finding->subject.node)
        return TT_READ_NODE;
    if (!unit_id)
        return TT_READ_JOB;
    enum tt_reason reason = problem->failure ? problem->failure->reason : finding->symptom_reason;
    bool has_run =
        reason == TT_REASON_EXIT || reason == TT_REASON_SIGNAL || reason == TT_REASON_HEALTH;
    return has_run ? TT_READ_LOGS : TT_READ_EVENTS;
}

/* A node stays flagged for a while after it is mended, and a drain would then only do harm. */
static bool calls_for_drain(const struct tt_view_problem *problem) {
    if (problem->finding->kind != TT_PROBLEM_BAD_NODE)
        return false;
    const struct tt_census *census = &problem->cluster->judge->census;
    const struct tt_node_count *count = tt_census_node(census, problem->finding->subject.node);
    return count->has_wait || census->now - count->last_hit_at < 3 * TT_MINUTE;
}

/* A problem of a job as a whole is also one of its group, if it has only one. */
static const char *group_of(const struct tt_subject *subject) {
    const struct tt_group *group = subject->group;
    if (!group && subject->job && subject->job->groups && !subject->job->groups->next_of_job)
        group = subject->job->groups;
    return group ? group->name : NULL;
}

void tt_view_explain(struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    const struct tt_scheduler *scheduler = problem->cluster->scheduler;
    const struct tt_words *words = scheduler->words;
    struct tt_buf *out = &problem->summary;
    struct tt_transition transition;
    struct tt_point point;
    if (problem->failure)
        tt_logged_failure_describe(problem->failure, &transition, &point);
    else
        tt_directory_describe(tt_tracker_directory(problem->cluster->source->tracker),
                              finding->subject, &point);

    if (finding->subject.job) {
        bool is_deployment = finding->kind == TT_PROBLEM_FAILED_DEPLOYMENT;
        tt_buf_puts(out, is_deployment ? "The new version of " : "");
        tt_view_put_subject(out, words, &finding->subject);
        put_symptom(out, problem, finding->symptom);
    } else {
        put_place(out, problem);
    }
    if (!finding->subject.job && finding->symptom != TT_PROBLEM_NODE_DOWN && problem->failure) {
        tt_buf_puts(out, ", such as ");
        put_job(out, point.tags[TT_TAG_NAMESPACE],
                scheduler->traits.groups_stand_alone ? point.tags[TT_TAG_GROUP] : NULL,
                point.tags[TT_TAG_JOB]);
        put_failure(out, words, TT_REASON_NONE, problem->failure);
    }
    tt_buf_put(out, '.');
    put_change(out, problem);
    put_record(out, problem);
    if (problem->wait)
        put_wait(out, problem);
    if (problem->contrast)
        put_contrast(out, problem);
    if (problem->twin_count)
        put_twins(out, problem);

    const char *unit_id = unit_to_read(problem);
    struct tt_advice advice = {.step = step_for(problem, unit_id),
                               .namespace = point.tags[TT_TAG_NAMESPACE],
                               .job = point.tags[TT_TAG_JOB],
                               .group = group_of(&finding->subject),
                               .task = point.tags[TT_TAG_TASK],
                               .unit_id = unit_id,
                               .node_id = problem->node_id};
    if (!scheduler->advise)
        return;
    scheduler->advise(&advice, &problem->next);
    advice.step = TT_DRAIN_NODE;
    if (calls_for_drain(problem))
        scheduler->advise(&advice, &problem->remedy);
}

void tt_view_explain_cause(struct tt_view_problem *cause, const struct tt_view_problem *example) {
    static const char *const troubles[TT_CAUSE_KINDS] = {
        [TT_CAUSE_IMAGE] = "cannot pull the image ",
        [TT_CAUSE_REGISTRY] = "cannot pull from the registry ",
        [TT_CAUSE_ARTIFACT] = "cannot fetch artifacts from ",
        [TT_CAUSE_SECRET] = "cannot get secrets",
        [TT_CAUSE_CAPACITY] = "cannot be placed for lack of ",
        [TT_CAUSE_ONSET] = "began to fail together"};
    const struct tt_finding *finding = cause->finding;
    struct tt_buf *out = &cause->summary;
    tt_buf_printf(out, "%u %s%s %s", finding->count,
                  tt_word(cause->cluster->scheduler->words, "job"), plural(finding->count),
                  troubles[finding->cause.kind]);
    if (finding->cause.kind != TT_CAUSE_SECRET && finding->cause.kind != TT_CAUSE_ONSET)
        put_name(out, finding->cause.value);
    if (cause->forerunner) {
        tt_buf_puts(out, ". ");
        put_job(out, cause->forerunner->namespace, NULL, cause->forerunner->job);
        tt_buf_printf(out, " %s first, so it is the likely dependency",
                      cause->forerunner->was_stopped ? "was stopped" : "failed");
    }
    tt_buf_put(out, '.');
    if (cause->change != example->change)
        put_change(out, cause);
    tt_buf_puts(out, " For example: ");
    tt_buf_add(out, tt_buf_text(&example->summary));
}
