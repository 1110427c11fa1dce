#include "store/file.h"

#include "tasktally/base/buf.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool tt_sqlite_header_read(int descriptor, struct tt_sqlite_header *header) {
    struct {
        char magic[16];
        uint32_t other[11], user_version, vacuum, application_id;
    } stored;
    if (pread(descriptor, &stored, sizeof stored, 0) != sizeof stored ||
        memcmp(stored.magic, "SQLite format 3", sizeof stored.magic) != 0)
        return false;
    *header = (struct tt_sqlite_header){ntohl(stored.application_id), ntohl(stored.user_version)};
    return true;
}

bool tt_state_file_check_format(const struct tt_state_file *file, long application, long format,
                                struct tt_error *error) {
    if (application != TT_STATE_APPLICATION)
        return tt_fail(
            error,
            "%s is another program's database, not a tasktally state file; choose another --state",
            file->path);
    return (format >= 1 && format <= TT_STATE_FORMAT) ||
           tt_fail(error,
                   "%s has state format %ld, from a newer tasktally; this version reads up to "
                   "format %d. "
                   "Upgrade, or move the file away",
                   file->path, format, TT_STATE_FORMAT);
}

static bool check_header(struct tt_state_file *file, struct tt_error *error) {
    struct tt_sqlite_header header;
    ssize_t got = pread(file->descriptor, &header, 1, 0);
    file->empty = got == 0;
    if (file->empty)
        return true;
    if (got < 0)
        return tt_fail(error, "cannot read the state file %s: %s", file->path, strerror(errno));
    if (!tt_sqlite_header_read(file->descriptor, &header))
        return tt_fail(error,
                       "%s is not a tasktally state file, or is damaged; move it away or choose "
                       "another --state",
                       file->path);
    return tt_state_file_check_format(file, header.application, header.format, error);
}

bool tt_state_file_open(struct tt_state_file *file, const char *path, bool create,
                        struct tt_error *error) {
    *file = (struct tt_state_file){.path = tt_strdup(path),
                                   .spare = tt_format("%s.spare", path),
                                   .behind = tt_format("%s.behind", path)};
    file->descriptor = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
    struct stat facts;
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
        return tt_fail(error, "cannot open the state file %s: %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return tt_fail(error, "the state file %s is not a regular file", path);
    file->in_use = flock(file->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (file->in_use)
        return tt_fail(
            error, "the state file %s is in use by another tasktally; each needs its own", path);
    return check_header(file, error);
}

bool tt_state_file_has_log(const struct tt_state_file *file) {
    char *log = tt_format("%s-wal", file->path), *journal = tt_format("%s-journal", file->path);
    bool has_log = access(log, F_OK) == 0 || access(journal, F_OK) == 0;
    free(log);
    free(journal);
    return has_log;
}

bool tt_state_file_is_behind(const struct tt_state_file *file) {
    return access(file->behind, F_OK) == 0;
}

static void sync_directory(const char *path) {
    char *copy = tt_strdup(path);
    int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0) {
        fsync(directory);
        close(directory);
    }
    free(copy);
}

bool tt_state_file_set_behind(const struct tt_state_file *file, bool behind) {
    const char *from = behind ? file->spare : file->behind,
               *to = behind ? file->behind : file->spare;
    bool marked = rename(from, to) == 0;
    if (!marked) {
        int made = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        marked = made >= 0 && close(made) == 0;
    }
    sync_directory(to);
    return marked;
}

void tt_state_file_close(struct tt_state_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    free(file->spare);
    free(file->behind);
}
