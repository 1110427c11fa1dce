/*
 * A sign is one job's showing of something that it may share with others: a thing that it waits
 * for, or a way of failing. Causes rest on signs and not on problems, because a job's problem
 * changes its kind, shows only the worst of its symptoms, and ends whenever a bad node answers for
 * its copy.
 */
#ifndef TASKTALLY_CORE_JUDGEMENT_SIGNS_H
#define TASKTALLY_CORE_JUDGEMENT_SIGNS_H

#include "core/judgement/internal.h"

enum {
    TT_LEAST_JOBS = 3, /* of a shared cause */
    TT_MAX_SIGNS = 3   /* of one symptom: an image, its registry, and the reason */
};

#define TT_ROUGHNESS (30 * TT_SECOND)  /* of the times that rounds give to beginnings */
#define TT_TOGETHER (2 * TT_MINUTE)    /* an onset is tested on the beginnings within this */
#define TT_STRAGGLING (3 * TT_MINUTE)  /* and takes in those within this */
#define TT_USUAL_START (3 * TT_MINUTE) /* of a slow task, or of a node that an autoscaler adds */
#define TT_CAUSE_GRACE (6 * TT_MINUTE) /* the kubelet's longest back-off, and a start */

struct tt_sign {
    struct tt_entry entry; /* keyed by `key`, NUL, its job's key */
    struct tt_text key;    /* the kind of cause, NUL, its value or an onset's reason */
    struct tt_cause names;
    enum tt_reason reason;
    const struct tt_job *job; /* NULL unless it counts in this round */
    int64_t began_at;
    int64_t well_until; /* its trouble may have begun unseen at any time since this */
    int64_t wait;       /* until its job would page for it */
    int64_t shown_at;   /* when a copy last showed it */
    int64_t held_at;    /* when its job was last in some trouble */
    uint32_t node;      /* one more than the number of the node on which it last showed, or 0 */
    bool is_evidence;   /* else it may join an onset, but is left out of its test */
    bool is_slow_start; /* such waits mostly end by themselves */
    bool rests_on_checks;
    bool is_inherited; /* the copy that shows it has only its predecessor's failures */

    /* These two are for causes.c to set. */
    int64_t cause_id; /* of the cause that has taken it in, or 0 */
    bool is_answered; /* some cause explains it, so it is no part of the usual rate */
};

/* Whether it began no earlier than that, as far as can be told. */
static inline bool tt_sign_is_from(const struct tt_sign *sign, int64_t time) {
    /* A copy that was still starting is dated by its start, which came before its trouble. */
    return sign->began_at >= time - TT_ROUGHNESS - (sign->is_slow_start ? TT_MINUTE : 0);
}

typedef TT_VECTOR(struct tt_sign *) tt_sign_list;

/* signs.c. The first brings `judge->signs` up to the round's findings. */
void tt_signs_follow(struct tt_judge *judge, const bool *node_at_fault);

/* Those that the problem's present symptom shows. Gives their number. */
size_t tt_signs_of(const struct tt_judge *judge, const struct tt_problem *problem,
                   struct tt_sign *signs[TT_MAX_SIGNS]);

/* usual.c. The first is for a sign that is over, and that no cause has answered for. */
void tt_usual_add(struct tt_judge *judge, const struct tt_sign *sign);

/* Whether the signs from `first` to `last`, of all with their reason, are too many for chance. */
bool tt_usual_is_exceeded(const struct tt_judge *judge, const tt_sign_list *signs, size_t first,
                          size_t last);

/*
 * crowds.c. Of signs with one key, the oldest first: when the first of those began that make a
 * cause, or 0 if none do.
 */
int64_t tt_crowd_find(const struct tt_judge *judge, const tt_sign_list *signs);

#endif
