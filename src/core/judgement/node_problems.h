/* The problems of nodes and domains. A domain that has one answers for its nodes. */
#ifndef TASKTALLY_CORE_JUDGEMENT_NODE_PROBLEMS_H
#define TASKTALLY_CORE_JUDGEMENT_NODE_PROBLEMS_H

#include "core/judgement/problems.h"

/*
 * Gives an array, by the nodes' numbers, of whether a node answers for the tasks on it; the caller
 * frees it.
 */
bool *tt_node_problems_find(struct tt_problems *problems, const struct tt_directory *directory,
                            struct tt_domains *domains);

#endif
