/*
 * The scheduler tells only in words, with a clause for each thing that ruled nodes out:
 * "0/5 nodes are available: 3 Insufficient cpu, 2 node(s) were unschedulable. preemption: ..."
 */
#include "source/kubernetes/decode/shortage.h"

#include "base/mem.h"

/* Those before CONSTRAINT are things that ran out. */
enum cause { CPU, MEMORY, DISK, NETWORK, DEVICES, CAPACITY, CONSTRAINT, NO_NODES, UNKNOWN };

static const char *const names[] = {"cpu",      "memory",     "disk",     "network", "devices",
                                    "capacity", "constraint", "no_nodes", "unknown"};

/* The first row that a clause contains gives its cause. */
static const struct {
    const char *words;
    enum cause cause;
} meanings[] = {
    {"Insufficient cpu", CPU},
    {"Insufficient memory", MEMORY},
    {"Insufficient hugepages-", MEMORY},
    {"Insufficient ephemeral-storage", DISK},
    {"Insufficient ", DEVICES}, /* any other resource is one that a plugin offers */
    {"cannot allocate all claims", DEVICES},
    {"Too many pods", CAPACITY},
    {"free ports", NETWORK},
    {"PersistentVolumeClaim", DISK},
    {"persistentvolumeclaim", DISK},
    {"persistent volumes", DISK},
    {"free storage", DISK},
    {"max volume count", DISK},
    {"no available disk", DISK},
    {"no nodes available", NO_NODES},
    {"were unschedulable", NO_NODES},
    {"node.kubernetes.io/not-ready", NO_NODES},
    {"node.kubernetes.io/unreachable", NO_NODES},
    {"taint", CONSTRAINT},
    {"affinity", CONSTRAINT},
    {"didn't match", CONSTRAINT},
    {"didn't satisfy", CONSTRAINT},
    {"volume zone", CONSTRAINT},
};

static enum cause cause_of(struct tt_text clause) {
    for (size_t i = 0; i < TT_COUNT_OF(meanings); i++)
        if (tt_text_has(clause, meanings[i].words))
            return meanings[i].cause;
    return UNKNOWN;
}

/* A clause with no number is about the pod itself, such as a claim that is not bound. */
static uint64_t nodes_in(struct tt_text clause) {
    enum { MAX_DIGITS = 9 };
    uint64_t nodes = 0;
    for (size_t i = 0; i < TT_MIN(clause.len, MAX_DIGITS) && tt_is_digit(clause.data[i]); i++)
        nodes = nodes * 10 + (uint64_t)(clause.data[i] - '0');
    return TT_MAX(nodes, 1);
}

/* What follows "preemption:" says why evicting other pods would not help, in the same words. */
static struct tt_text clauses_of(struct tt_text message) {
    static const char opening[] = "nodes are available:";
    size_t first = 0;
    for (size_t i = 0; i < message.len; i++) {
        struct tt_text rest = tt_text_from(message, i);
        if (tt_text_starts(rest, "preemption:"))
            message.len = i;
        else if (!first && tt_text_starts(rest, opening))
            first = i + strlen(opening);
    }
    return first ? tt_text_from(message, first) : message;
}

const char *tt_kube_shortage(struct tt_text message) {
    uint64_t nodes[TT_COUNT_OF(names)] = {0};
    struct tt_text rest = clauses_of(message), clause;
    while (rest.len && tt_text_split(&rest, ',', &clause))
        nodes[cause_of(clause)] += nodes_in(tt_text_trim(clause));
    /* A node that lacks room would take the pod if it had more, so that says the most. */
    size_t worst = CPU;
    for (size_t i = CPU; i < CONSTRAINT; i++)
        if (nodes[i] > nodes[worst])
            worst = i;
    return names[nodes[worst]        ? worst
                 : nodes[CONSTRAINT] ? CONSTRAINT
                 : nodes[NO_NODES]   ? NO_NODES
                                     : UNKNOWN];
}
