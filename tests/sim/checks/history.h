/* Each copy's history, as its routes give it, set against the ledger's facts. */
#ifndef TASKTALLY_SIM_CHECKS_HISTORY_H
#define TASKTALLY_SIM_CHECKS_HISTORY_H

#include "../machine/process.h"

/* Call it at an audit, while the cluster is still and the ledger has its facts. */
void history_audit(void);

void history_note_hidden_namespace(void);

/* Call it once the copy's clock has its new error. */
void history_note_clock(const struct copy *copy);

#endif
