/* The model API server's watches. */
#ifndef TASKTALLY_SIM_KUBERNETES_WATCH_H
#define TASKTALLY_SIM_KUBERNETES_WATCH_H

#include "api.h"

void kube_watch_serve(struct connection *connection, const struct kube_query *query);
void kube_watch_publish(const struct kube_change *change);

void kube_watch_cut_all(void);

/* Nothing more comes on them, not even their end. */
void kube_watch_silence_all(void);

/* Does nothing if the connection is no watch. */
void kube_watch_forget(struct connection *connection);

#endif
