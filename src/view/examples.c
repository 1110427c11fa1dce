/* The failure that best shows what is wrong with a job, a node or a domain. */
#include "tasktally/view/view.h"

/* Each is read from the history, so the more problems there are, the fewer each may look at. */
enum { MOST_READ = 200, FEWEST_READ = 8, READ_IN_ALL = 2000 };

static void replace(struct tt_logged_failure **kept, const struct tt_logged_failure *failure) {
    tt_logged_failure_free(*kept);
    *kept = failure ? tt_logged_failure_copy(failure) : NULL;
}

struct latest {
    const char *group;
    struct tt_logged_failure *failure;
};

static bool take_latest(void *context, const struct tt_logged_failure *failure) {
    struct latest *latest = context;
    struct tt_transition transition;
    struct tt_point point;
    tt_logged_failure_describe(failure, &transition, &point);
    if (latest->group && !tt_text_is(tt_text_of(point.tags[TT_TAG_GROUP]), latest->group))
        return true;
    replace(&latest->failure, failure);
    return false;
}

struct tt_logged_failure *tt_view_example_of_job(const struct tt_scene *scene,
                                                 const struct tt_viewed *cluster,
                                                 struct tt_subject subject, const char *unit_id) {
    struct latest latest = {subject.group ? subject.group->name : tt_view_kind_of(subject.job),
                            NULL};
    tt_history_each_latest(
        scene->history,
        (struct tt_history_subject){.scheduler = tt_view_directory(cluster)->scheduler,
                                    .namespace = subject.job->namespace,
                                    .job = subject.job->id,
                                    .unit_id = unit_id},
        FEWEST_READ, take_latest, &latest);
    return latest.failure;
}

/* The best failure of some nodes so far, by whether its job does well elsewhere, and by reason. */
struct examples {
    const struct tt_scene *scene;
    const struct tt_viewed *cluster;
    int64_t since;
    size_t read;
    struct tt_buf key;
    struct example {
        struct tt_logged_failure *failure; /* or NULL */
        double soundness;                  /* of its job, elsewhere */
        uint64_t count;                    /* of all such failures */
    } of[2][TT_REASON_COUNT];
};

/* The share of its job's copies elsewhere that are sound. One more is taken to fail, so that many
 * count for more than few. */
static double soundness(struct examples *examples, const char *const *tags) {
    const struct tt_judge *judge = examples->cluster->judge;
    const struct tt_text parts[] = {tt_text_of(tags[TT_TAG_NAMESPACE]),
                                    tt_text_of(tags[TT_TAG_JOB]), tt_text_of(tags[TT_TAG_GROUP])};
    size_t part_count = examples->cluster->scheduler->traits.groups_stand_alone ? 3 : 2;
    const struct tt_job *job = tt_table_find(&tt_view_directory(examples->cluster)->jobs,
                                             tt_buf_join(&examples->key, parts, part_count));
    if (!job || job->number >= judge->contrasts.elsewhere.count)
        return 0;
    struct tt_copy_count copies = judge->contrasts.elsewhere.items[job->number];
    return (copies.all - copies.failing) / (copies.all + 1.0);
}

static bool weigh(void *context, const struct tt_logged_failure *failure) {
    struct examples *examples = context;
    struct tt_transition transition;
    struct tt_point point;
    examples->read++;
    if (failure->time < examples->since)
        return false;
    tt_logged_failure_describe(failure, &transition, &point);
    if (!failure->reason ||
        !tt_view_may_show(examples->scene, point.tags[TT_TAG_NAMESPACE], point.tags[TT_TAG_JOB]))
        return true;
    double sound = soundness(examples, point.tags);
    struct example *example = &examples->of[sound >= 0.5][failure->reason];
    example->count += failure->count;
    if (!example->failure || sound > example->soundness ||
        (sound == example->soundness && failure->time > example->failure->time)) {
        replace(&example->failure, failure);
        example->soundness = sound;
    }
    return true;
}

static void weigh_node(struct examples *examples, const struct tt_node *node, size_t limit) {
    examples->read++; /* to find nothing costs something too */
    tt_history_each_latest(
        examples->scene->history,
        (struct tt_history_subject){.scheduler = tt_view_directory(examples->cluster)->scheduler,
                                    .node_id = tt_table_key(node).data},
        limit, weigh, examples);
}

/* A job that fails everywhere says nothing of these nodes, so its reasons do not even count. */
static struct tt_logged_failure *take_best(struct examples *examples) {
    struct example best = {0};
    for (size_t does_well = 2; does_well-- && !best.failure;)
        for (size_t reason = 0; reason < TT_REASON_COUNT; reason++)
            if (examples->of[does_well][reason].count > best.count)
                best = examples->of[does_well][reason];
    for (size_t does_well = 0; does_well < 2; does_well++)
        for (size_t reason = 0; reason < TT_REASON_COUNT; reason++)
            if (examples->of[does_well][reason].failure != best.failure)
                replace(&examples->of[does_well][reason].failure, NULL);
    tt_buf_free(&examples->key);
    return best.failure;
}

struct tt_logged_failure *tt_view_example_of_place(const struct tt_scene *scene,
                                                   const struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    const struct tt_judge *judge = problem->cluster->judge;
    struct examples examples = {
        .scene = scene, .cluster = problem->cluster, .since = scene->now - TT_HOUR};
    size_t limit = READ_IN_ALL / TT_MAX(judge->problems.open.count, 1);
    limit = TT_MAX(FEWEST_READ, TT_MIN(limit, MOST_READ));
    if (!finding->domain) {
        weigh_node(&examples, finding->subject.node, limit);
        return take_best(&examples);
    }
    /* Domains are few and come first, so a storm of other problems takes nothing from them. */
    size_t of_each = TT_MAX(FEWEST_READ, MOST_READ / TT_MAX(finding->count, 1));
    TT_EACH (const struct tt_node, node, &tt_view_directory(problem->cluster)->nodes) {
        if (examples.read >= TT_MAX(limit, MOST_READ / 4))
            break;
        if (tt_domain_has(finding->domain, node))
            weigh_node(&examples, node, of_each);
    }
    return take_best(&examples);
}
