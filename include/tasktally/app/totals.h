/* The table that `replay` prints: lifecycle counts by job, group and task. */
#ifndef TASKTALLY_APP_TOTALS_H
#define TASKTALLY_APP_TOTALS_H

#include "tasktally/core/schema.h"
#include "tasktally/core/transition.h"

#include <stdio.h>

void tt_totals_add(struct tt_table *totals, const struct tt_schema *schema,
                   const struct tt_directory *directory, const struct tt_transitions *transitions);

/* Also empties the table. */
void tt_totals_print(struct tt_table *totals, FILE *out);

#endif
