/*
 * The parts of a URL or an image's name that may stand in a tag, or else the empty text. A host has
 * its port, but no credentials or path. A repository has no tag or digest.
 */
#ifndef TASKTALLY_CORE_CLUSTER_HOSTS_H
#define TASKTALLY_CORE_CLUSTER_HOSTS_H

#include "tasktally/base/text.h"

struct tt_text tt_url_host(struct tt_text url);
struct tt_text tt_image_repository(struct tt_text image);
struct tt_text tt_repository_registry(struct tt_text repository);

#endif
