/* The folder that `nomad operator debug` makes. */
#ifndef TASKTALLY_SOURCE_NOMAD_REPLAY_BUNDLE_H
#define TASKTALLY_SOURCE_NOMAD_REPLAY_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Visits the files that have something for `replay`, in the order to read them in, and gives their
 * number. `folder` is a bundle, or holds bundles; any other has none.
 */
size_t tt_nomad_bundle_visit(const char *folder, void (*visit)(void *context, const char *path),
                             void *context);

/* True for the path of a bundle's list. It has one record a line, so it may be an empty file. */
bool tt_nomad_bundle_may_leave_empty(const char *path);

#endif
