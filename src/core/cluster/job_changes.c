/* Finds the changes of jobs, by comparing each spec with the one before. */
#include "core/cluster/internal.h"

#include <inttypes.h>

enum { FORMER_SPECS = 4, LONGEST_IMAGE = 200, LONGEST_LIST = 2000, NAMED_IMAGES = 2 };

/* The spec of a job that nothing describes is kept for this long, in case its list is only late. */
#define PATIENCE TT_HOUR

struct spec {
    struct tt_saved saved; /* keyed like its job, then NUL, the name of its object */
    int64_t incarnation, serial, digest, version, edited_at, copies, is_stopped;
    int64_t kind;                 /* of its job. A one-off's end is no change. */
    int64_t former[FORMER_SPECS]; /* their digests, the latest first, to know a revert by */
    struct tt_saved *images;      /* a note */
    uint32_t seen_in;
    int64_t missed_since;
};

/* A spec that is new has none of these yet. */
enum { SERVES = 1, STANDS_BY, RUNS_ONCE };

static const struct tt_row_type spec_type =
    TT_ROW_TYPE("job spec", struct spec, former[FORMER_SPECS - 1]);

void tt_specs_open(struct tt_tracker *tracker) {
    tracker->change_log.specs = tt_shelf_open(&tracker->shelf, &spec_type);
}

struct tt_saved **tt_specs_note_of(struct tt_tracker *tracker, struct tt_text key) {
    struct spec *spec = tt_table_find(&tracker->change_log.specs->table, key);
    return spec ? &spec->images : NULL;
}

static struct tt_text after_last(struct tt_text text, char mark) {
    size_t start = text.len;
    while (start && text.data[start - 1] != mark)
        start--;
    return tt_text_from(text, start);
}

static bool lists(struct tt_text images, struct tt_text image) {
    for (struct tt_text each; (each = tt_text_take_word(&images)).len;)
        if (tt_text_equal(each, image))
            return true;
    return false;
}

/* Some drivers take a URL for an image. Credentials stand before an '@', or after a '?'. */
void tt_images_add(struct tt_buf *images, struct tt_text image) {
    enum { SHORT_DIGEST = sizeof "sha256:" - 1 + 12 };
    struct tt_text digest = after_last(image, '@');
    if (digest.len < image.len && tt_text_starts(digest, "sha256:") && !tt_text_has(digest, "/"))
        image.len -= digest.len + 1;
    else
        digest.len = 0;
    size_t query = 0;
    while (query < image.len && image.data[query] != '?')
        query++;
    struct tt_text name = after_last(image, '@');
    /* An '@' after a '?' may be in the query, or the '?' in a password. Nothing is safe then. */
    if (name.data > image.data + query)
        return;
    name.len -= image.len - query;
    struct tt_buf safe = {0};
    tt_buf_add(&safe, tt_text_cut(tt_text_take_word(&name), LONGEST_IMAGE));
    digest = tt_text_cut(tt_text_take_word(&digest), SHORT_DIGEST);
    if (safe.len && digest.len)
        tt_buf_printf(&safe, "@%.*s", TT_TEXT_ARGS(digest));
    if (safe.len && images->len < LONGEST_LIST && !lists(tt_buf_text(images), tt_buf_text(&safe)))
        tt_buf_printf(images, "%s%s", images->len ? " " : "", tt_buf_string(&safe));
    tt_buf_free(&safe);
}

/* Takes off `images` the next that `others` lacks. It is empty at the end. */
static struct tt_text take_missing(struct tt_text *images, struct tt_text others) {
    struct tt_text image = tt_text_take_word(images);
    while (image.len && lists(others, image))
        image = tt_text_take_word(images);
    return image;
}

/* As in " (web:1.4 to web:1.5)". The registry and the path are left out where they are the same. */
static void put_images(struct tt_buf *out, struct tt_text before, struct tt_text after) {
    struct tt_text olds = before, news = after;
    size_t count = 0;
    for (struct tt_text new; (new = take_missing(&news, before)).len; count++) {
        struct tt_text old = take_missing(&olds, after);
        if (count >= NAMED_IMAGES)
            continue;
        size_t path = new.len - after_last(new, '/').len;
        if (old.len && (old.len < path || memcmp(old.data, new.data, path) != 0))
            path = 0;
        tt_buf_puts(out, count ? ", " : " (");
        if (old.len)
            tt_buf_printf(out, "%.*s to ", TT_TEXT_ARGS(tt_text_from(old, path)));
        tt_buf_add(out, tt_text_from(new, path));
    }
    if (count > NAMED_IMAGES)
        tt_buf_printf(out, " and %zu more", count - NAMED_IMAGES);
    tt_buf_puts(out, count ? ")" : "");
}

static struct tt_text job_key_of(const struct spec *spec) {
    struct tt_text key = tt_table_key(spec);
    size_t name = after_last(key, '\0').len;
    return (struct tt_text){key.data, key.len - TT_MIN(key.len, name + 1)};
}

static struct tt_found_change change_of(const struct spec *spec, enum tt_cluster_change_kind kind,
                                        uint64_t serial, int64_t time) {
    return (struct tt_found_change){.kind = kind,
                                    .subject = job_key_of(spec),
                                    .token = tt_mix((uint64_t)spec->incarnation, serial),
                                    .time = time,
                                    .is_first_sight = !spec->kind};
}

static void add_stop(struct tt_tracker *tracker, const struct spec *spec,
                     struct tt_found_change change, bool serves, const char *deed) {
    change.effect = serves && (!spec->kind || spec->copies) ? TT_EFFECT_ABSENCE : TT_EFFECT_NONE;
    change.deed = deed;
    tt_change_log_add(tracker, &change);
}

static void add_scaling(struct tt_tracker *tracker, const struct spec *spec,
                        const struct tt_spec_report *report, int64_t time) {
    struct tt_found_change change = change_of(spec, TT_CHANGE_SCALED, report->serial, time);
    struct tt_buf deed = {0};
    tt_buf_printf(&deed, "was scaled from %" PRId64 " to %" PRIu64, spec->copies, report->copies);
    change.effect = !report->copies                           ? TT_EFFECT_ABSENCE
                    : report->copies > (uint64_t)spec->copies ? TT_EFFECT_GROWTH
                                                              : TT_EFFECT_NONE;
    change.deed = tt_buf_string(&deed);
    tt_change_log_add(tracker, &change);
    tt_buf_free(&deed);
}

static bool is_revert(const struct spec *spec, const struct tt_spec_report *report) {
    for (size_t i = 0; i < FORMER_SPECS && report->digest; i++)
        if (spec->former[i] == (int64_t)report->digest && spec->digest != spec->former[i])
            return true;
    /* When Nomad puts a version back by itself, that keeps the time of its first submission. */
    return report->edited_at && report->edited_at < spec->edited_at;
}

static void add_version(struct tt_tracker *tracker, const struct spec *spec,
                        const struct tt_spec_report *report, int64_t time) {
    bool reverts = is_revert(spec, report);
    /* A first look comes after any number of edits, so a version is known by its own number. */
    struct tt_found_change change =
        change_of(spec, reverts ? TT_CHANGE_REVERTED : TT_CHANGE_DEPLOYED,
                  report->version_noun ? tt_mix(report->version, 0) : report->serial, time);
    struct tt_buf version = {0}, deed = {0}, phrase = {0};
    if (report->version_noun)
        tt_buf_printf(&version, "%s %" PRIu64, report->version_noun, report->version);
    else
        tt_buf_puts(&version, report->is_first ? "its first version" : "a new version");
    put_images(&version, tt_text_of(tt_note_text(spec, spec->images)), report->images);
    /* A first look cannot tell whether the latest edit was more than a scaling. */
    tt_buf_printf(&deed, "was %s as %s",
                  reverts            ? "reverted"
                  : report->is_first ? "created"
                  : spec->is_stopped ? "started again"
                  : spec->kind       ? "deployed"
                                     : "submitted",
                  tt_buf_string(&version));
    tt_buf_printf(&phrase, "%s%s", reverts ? "the revert in " : "", tt_buf_string(&version));
    change.effect = TT_EFFECT_SOFTWARE;
    change.deed = tt_buf_string(&deed);
    change.phrase = tt_buf_string(&phrase);
    tt_change_log_add(tracker, &change);
    tt_buf_free(&version);
    tt_buf_free(&deed);
    tt_buf_free(&phrase);
}

static void remember_content(struct tt_tracker *tracker, struct spec *spec,
                             const struct tt_spec_report *report) {
    if (spec->digest && spec->digest != (int64_t)report->digest) {
        memmove(spec->former + 1, spec->former, (FORMER_SPECS - 1) * sizeof *spec->former);
        spec->former[0] = spec->digest;
    }
    spec->digest = (int64_t)report->digest;
    tt_note_set(tracker, spec, &spec->images, report->images);
}

static void remove_spec(struct spec *spec) {
    tt_saved_remove(spec->images);
    tt_saved_remove(spec);
}

static struct tt_text key_of(struct tt_tracker *tracker, const struct tt_job *job,
                             struct tt_text object) {
    return tt_buf_join(&tracker->key, (struct tt_text[]){tt_table_key(job), object}, 2);
}

/* NULL for a report that is older than what is known, as a stream brings after a restart. */
static struct spec *spec_for(struct tt_tracker *tracker, const struct tt_job *job,
                             const struct tt_spec_report *report) {
    struct tt_rows *specs = tracker->change_log.specs;
    struct tt_text key = key_of(tracker, job, report->object);
    struct spec *spec = tt_table_find(&specs->table, key);
    if (spec && report->is_in_order && report->serial < (uint64_t)spec->serial)
        return NULL;
    if (spec && spec->incarnation != (int64_t)report->incarnation)
        remove_spec(spec);
    spec = tt_rows_ensure(specs, key);
    spec->incarnation = (int64_t)report->incarnation;
    spec->seen_in = tracker->listings[TT_KIND_JOB];
    return spec;
}

void tt_tracker_see_spec(struct tt_tracker *tracker, const struct tt_job *job,
                         const struct tt_spec_report *report) {
    struct spec *spec = spec_for(tracker, job, report);
    if (!spec)
        return;
    bool is_known = spec->kind != 0, is_edit = spec->serial != (int64_t)report->serial;
    /* A scheduler that has been upgraded may show the same spec with other defaults. */
    bool differs = is_edit && (!spec->digest || spec->digest != (int64_t)report->digest);
    /* Kubernetes numbers a template only when it takes it up, which a pause can put off. */
    bool awaits_number = report->version_noun && is_known && differs &&
                         spec->version == (int64_t)report->version && !report->is_stopped;
    /* Not every edit moves the scheduler's own date. */
    int64_t time = !is_known || report->edited_at > spec->edited_at ? report->edited_at
                                                                    : tt_tracker_present(tracker);
    if (report->is_stopped) {
        if (!spec->is_stopped)
            add_stop(tracker, spec, change_of(spec, TT_CHANGE_STOPPED, report->serial, time),
                     job->kind == TT_JOB_SERVICE, "was stopped");
    } else if (!awaits_number && (!is_known || differs || spec->is_stopped)) {
        add_version(tracker, spec, report, time);
    } else if (is_known && report->has_copies && spec->copies != (int64_t)report->copies) {
        add_scaling(tracker, spec, report, time);
    }
    if (!awaits_number) {
        if (report->digest || (is_edit && !report->is_stopped))
            remember_content(tracker, spec, report);
        spec->serial = (int64_t)report->serial;
        spec->version = (int64_t)report->version;
        spec->edited_at = report->edited_at;
    }
    spec->copies = report->has_copies ? (int64_t)report->copies : spec->copies;
    spec->is_stopped = report->is_stopped;
    spec->kind = job->kind == TT_JOB_SERVICE          ? SERVES
                 : tt_job_is_batch(job) && !job->runs ? RUNS_ONCE
                                                      : STANDS_BY;
    tt_saved_update(spec);
}

static void delete_spec(struct tt_tracker *tracker, struct spec *spec) {
    if (!spec->is_stopped && spec->kind != RUNS_ONCE)
        add_stop(tracker, spec, change_of(spec, TT_CHANGE_STOPPED, 0, tt_tracker_present(tracker)),
                 spec->kind == SERVES, "was deleted");
    remove_spec(spec);
}

void tt_tracker_remove_spec(struct tt_tracker *tracker, const struct tt_job *job,
                            struct tt_text object, uint64_t serial) {
    struct spec *spec =
        tt_table_find(&tracker->change_log.specs->table, key_of(tracker, job, object));
    if (spec && (!serial || serial >= (uint64_t)spec->serial))
        delete_spec(tracker, spec);
}

void tt_tracker_each_image(const struct tt_tracker *tracker,
                           void (*visit)(void *context, const struct tt_job *job,
                                         struct tt_text image),
                           void *context) {
    TT_EACH (const struct spec, spec, &tracker->change_log.specs->table) {
        const struct tt_job *job = tt_table_find(&tracker->directory.jobs, job_key_of(spec));
        struct tt_text images = tt_text_of(tt_note_text(spec, spec->images));
        for (struct tt_text image; job && (image = tt_text_take_word(&images)).len;)
            visit(context, job, image);
    }
}

void tt_specs_sweep(struct tt_tracker *tracker, const struct tt_listing *listing) {
    TT_EACH (struct spec, spec, &tracker->change_log.specs->table)
        if (tt_listing_misses(listing, spec->seen_in, tt_table_key(spec).data) &&
            tt_text_is(after_last(job_key_of(spec), '\0'), listing->group))
            delete_spec(tracker, spec);
}

void tt_specs_begin_history(struct tt_tracker *tracker) {
    TT_EACH (struct spec, spec, &tracker->change_log.specs->table)
        TT_SAVE(spec, serial, 0);
}

void tt_specs_expire(struct tt_tracker *tracker, int64_t now) {
    TT_EACH (struct spec, spec, &tracker->change_log.specs->table) {
        const struct tt_job *job = tt_table_find(&tracker->directory.jobs, job_key_of(spec));
        if (job && job->described)
            spec->missed_since = 0;
        else if (!spec->missed_since)
            spec->missed_since = now;
        else if (now - spec->missed_since > PATIENCE)
            remove_spec(spec);
    }
}
