/* What a feed's watches, in feed.c, share with its lists, in feed_list.c. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_FEED_STEPS_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_FEED_STEPS_H

#include "source/kubernetes/watch/feed.h"

enum { TT_KUBE_GONE = 410 };

void tt_kube_feed_save_version(struct tt_kube_feed *feed, bool valid);
void tt_kube_feed_take_version(struct tt_kube_feed *feed, struct tt_text version);
struct tt_kube_unread tt_kube_feed_unread(const struct tt_kube_feed *feed);
void tt_kube_feed_drop_version(struct tt_kube_feed *feed);
void tt_kube_feed_fall_behind(struct tt_kube_feed *feed);
void tt_kube_feed_judge_watch(struct tt_kube_feed *feed, enum tt_kube_watch verdict);
void tt_kube_feed_conclude(struct tt_kube_feed *feed, enum tt_kube_feed_news news);
void tt_kube_feed_start_request(struct tt_kube_feed *feed, struct tt_buf *path,
                                struct tt_call call);
long tt_kube_feed_note_failure(struct tt_kube_feed *feed, const struct tt_reply *reply);
void tt_kube_feed_back_off(struct tt_kube_feed *feed, const struct tt_reply *reply);
void tt_kube_feed_start_list(struct tt_kube_feed *feed);

#endif
