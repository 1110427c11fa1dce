/* Holds the change that each problem names against the one that really caused its incident. */
#ifndef TASKTALLY_SIM_CHANGES_CHANGES_H
#define TASKTALLY_SIM_CHANGES_CHANGES_H

#include <stdbool.h>

/* While it is set, changes bring about some of the causes, and nodes are upgraded harmlessly. */
extern bool audits_changes;

/* The runs add to memory that they share with their parent. */
void changes_start(void);

/* One run: a day of incidents for two seeds in six, and else an episode of causes. */
void run_changes(void);

/* Gives the lower of two percentages: of those that a change caused, and of the others. */
double changes_print(void);

#endif
