/* The disk under each copy's state file. It can fill up, and lose what was not synced. */
#ifndef TASKTALLY_SIM_MACHINE_DISK_H
#define TASKTALLY_SIM_MACHINE_DISK_H

#include "process.h"

#define STATE_FILE "state.db"

/* Puts the simulated disk under SQLite. */
void disk_setup(void);

/* Leaves the copy's files as the next process would find them. */
void disk_after_crash(struct copy *copy);

/* True if the state file is marked as behind. */
bool disk_is_marked_behind(const struct copy *copy);

/* The records in the state file of a copy that is down. */
int disk_count_records(const struct copy *copy);

#endif
