#include "store.h"

#include "render.h"
#include "watch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

const struct kube_kind_names kube_kinds[KUBE_KIND_COUNT] = {
    [KUBE_POD] = {"Pod", "v1", "pods"},
    [KUBE_EVENT] = {"Event", "v1", "events"},
    [KUBE_NODE] = {"Node", "v1", "nodes"},
    [KUBE_JOB] = {"Job", "batch/v1", "jobs"},
    [KUBE_CRON_JOB] = {"CronJob", "batch/v1", "cronjobs"},
    [KUBE_DEPLOYMENT] = {"Deployment", "apps/v1", "deployments"},
    [KUBE_STATEFUL_SET] = {"StatefulSet", "apps/v1", "statefulsets"},
    [KUBE_DAEMON_SET] = {"DaemonSet", "apps/v1", "daemonsets"},
};

/* Versions gain a digit early in a run, which shows up whoever compares them as text. */
struct kube_store kube_store = {.version = 900};

void kube_object_init(struct kube_object *object, enum kube_kind kind, const char *namespace,
                      const char *name_format, ...) {
    static unsigned last_serial;
    *object = (struct kube_object){
        .kind = kind, .namespace = namespace, .serial = ++last_serial, .created_at = now()};
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(object->name, sizeof object->name, name_format, arguments);
    va_end(arguments);
}

struct tt_buf *kube_store_begin(struct kube_object *object) {
    object->before = object->current;
    object->current = (struct kube_revision){.version = ++kube_store.version};
    struct tt_buf *out = &object->current.members;
    tt_buf_printf(out, "\"metadata\":{\"name\":\"%s\",", object->name);
    if (object->namespace)
        tt_buf_printf(out, "\"namespace\":\"%s\",", object->namespace);
    tt_buf_printf(out,
                  "\"uid\":\"" KUBE_UID "\",\"resourceVersion\":\"%" PRIu64
                  "\",\"creationTimestamp\":\"%s\"",
                  object->serial, kube_store.version, kube_time(object->created_at).text);
    return out;
}

static void publish(const struct kube_object *object, const char *type) {
    struct kube_change *change = tt_alloc(sizeof *change);
    *change = (struct kube_change){.kind = object->kind,
                                   .namespace = object->namespace,
                                   .version = kube_store.version,
                                   .time = now(),
                                   .before = object->before};
    kube_render_frame_start(type, object->kind, &change->frame);
    tt_buf_add(&change->frame, tt_buf_text(&object->current.members));
    tt_buf_puts(&change->frame, "}\n");
    DL_APPEND(kube_store.history, change);
    kube_watch_publish(change);
}

void kube_store_add(struct kube_object *object) {
    DL_APPEND(kube_store.objects[object->kind], object);
    publish(object, "ADDED");
}

void kube_store_modify(struct kube_object *object) {
    publish(object, "MODIFIED");
}

void kube_store_delete(struct kube_object *object) {
    DL_DELETE(kube_store.objects[object->kind], object);
    publish(object, "DELETED");
    tt_buf_free(&object->current.members);
}

void kube_store_compact(int64_t age) {
    while (kube_store.history && now() - kube_store.history->time >= age) {
        struct kube_change *change = kube_store.history;
        /* Events have no cache of their own, so any change can make their version too old. */
        kube_store.oldest_version[change->kind] = change->version;
        kube_store.oldest_version[KUBE_EVENT] = change->version;
        DL_DELETE(kube_store.history, change);
        tt_buf_free(&change->frame);
        tt_buf_free(&change->before.members);
        free(change);
    }
}

void kube_store_restart(void) {
    kube_store_compact(0);
    kube_store.version++;
    for (int kind = 0; kind < KUBE_KIND_COUNT; kind++)
        kube_store.oldest_version[kind] = kube_store.version;
}
