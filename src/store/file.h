/* The state file as the file system sees it: its lock, its header, and the marker beside it. */
#ifndef TASKTALLY_STORE_FILE_H
#define TASKTALLY_STORE_FILE_H

#include "tasktally/base/log.h"

enum { TT_STATE_FORMAT = 3, TT_STATE_APPLICATION = 0x54544C59 /* "TTLY" */ };

/* Whose database it is. This is read without SQLite, which may write to one merely by opening it.
 */
struct tt_sqlite_header {
    long application, format;
};

bool tt_sqlite_header_read(int descriptor, struct tt_sqlite_header *header);

struct tt_state_file {
    char *path, *spare, *behind;
    int descriptor; /* holds the lock */
    bool empty, in_use;
};

/* Locks the file and checks that it is ours. Close it after a failure too. */
bool tt_state_file_open(struct tt_state_file *file, const char *path, bool create,
                        struct tt_error *error);
bool tt_state_file_check_format(const struct tt_state_file *file, long application, long format,
                                struct tt_error *error);

/* True if SQLite has left a log or a journal beside it, without which it is not whole. */
bool tt_state_file_has_log(const struct tt_state_file *file);
bool tt_state_file_is_behind(const struct tt_state_file *file);

/* Marking renames a spare file, which needs no room on the disk. Unmarking leaves such a spare. */
bool tt_state_file_set_behind(const struct tt_state_file *file, bool behind);
void tt_state_file_close(struct tt_state_file *file);

#endif
