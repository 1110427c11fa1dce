#include "store/folder.h"

#include "store/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NOTE = 16384 };

/* FILE.owner has a line for its owner's identity, and then one for each route. */
static const char suffix[] = ".owner";

enum kinship { UNRELATED, SHARES_ROUTE, SAME };

static void put_note(struct tt_buf *note, const struct tt_state_owner *owner) {
    tt_buf_printf(note, "copy %016" PRIx64 "\n", owner->identity);
    for (size_t i = 0; i < owner->routes.count; i++)
        tt_buf_printf(note, "route %016" PRIx64 "\n", owner->routes.items[i]);
}

static enum kinship compare_note(int descriptor, struct tt_text ours) {
    char bytes[MAX_NOTE];
    ssize_t got = pread(descriptor, bytes, sizeof bytes, 0);
    struct tt_text line;
    for (enum kinship kinship = SAME; tt_text_split(&ours, '\n', &line); kinship = SHARES_ROUTE) {
        if (line.len && memmem(bytes, (size_t)TT_MAX(got, 0), line.data, line.len))
            return kinship;
    }
    return UNRELATED;
}

/* -1 if it cannot be opened, or its owner runs. */
static int lock_note(int directory, const char *name, int flags) {
    int descriptor = openat(directory, name, O_RDWR | O_CLOEXEC | flags, 0600);
    if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

/* Reads on to the next note of a stopped copy that has this kinship, and locks it; or gives -1. */
static int lock_next(DIR *listing, struct tt_text ours, enum kinship wanted, struct tt_buf *name) {
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!tt_text_ends(tt_text_of(entry->d_name), suffix))
            continue;
        int descriptor = lock_note(dirfd(listing), entry->d_name, 0);
        if (descriptor < 0)
            continue;
        if (compare_note(descriptor, ours) == wanted) {
            tt_buf_set(name, tt_text_of(entry->d_name));
            return descriptor;
        }
        close(descriptor);
    }
    rewinddir(listing);
    return -1;
}

static int lock_new(DIR *listing, struct tt_buf *name) {
    for (unsigned number = 1;; number++) {
        name->len = 0;
        tt_buf_printf(name, "tasktally-%u.db%s", number, suffix);
        int descriptor = lock_note(dirfd(listing), tt_buf_string(name), O_CREAT | O_EXCL);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static void put_path(struct tt_buf *path, const char *folder, const struct tt_buf *note_name) {
    tt_buf_printf(path, "%s/%.*s", folder, (int)(note_name->len - strlen(suffix)), note_name->data);
}

/* The owner is about to send what these files have not seen, so they must not be counted from. */
static void outdate_relatives(DIR *listing, const char *folder, struct tt_text ours) {
    struct tt_buf name = {0}, path = {0};
    rewinddir(listing);
    for (int note; (note = lock_next(listing, ours, SHARES_ROUTE, &name)) >= 0; close(note)) {
        struct tt_state_file file;
        struct tt_error ignored;
        path.len = 0;
        put_path(&path, folder, &name);
        if (tt_state_file_open(&file, tt_buf_string(&path), false, &ignored))
            tt_state_file_set_behind(&file, true);
        tt_state_file_close(&file);
    }
    tt_buf_free(&name);
    tt_buf_free(&path);
}

static bool write_note(int descriptor, struct tt_text note) {
    return pwrite(descriptor, note.data, note.len, 0) == (ssize_t)note.len &&
           ftruncate(descriptor, (off_t)note.len) == 0;
}

static int choose_file(DIR *listing, const char *folder, const struct tt_state_owner *owner,
                       struct tt_buf *path) {
    struct tt_buf note = {0}, name = {0};
    put_note(&note, owner);
    int descriptor = lock_next(listing, tt_buf_text(&note), SAME, &name);
    if (descriptor < 0)
        descriptor = lock_next(listing, tt_buf_text(&note), SHARES_ROUTE, &name);
    if (descriptor < 0)
        descriptor = lock_new(listing, &name);
    if (descriptor >= 0 && !write_note(descriptor, tt_buf_text(&note))) {
        close(descriptor);
        descriptor = -1;
    }
    if (descriptor >= 0) {
        put_path(path, folder, &name);
        if (owner->sends_all)
            outdate_relatives(listing, folder, tt_buf_text(&note));
    }
    tt_buf_free(&note);
    tt_buf_free(&name);
    return descriptor;
}

/* Whatever fails here fails again, with the same reason, when the last one is made. */
static bool make_folders(const char *folder) {
    char *copy = tt_strdup(folder);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(copy, 0700);
    }
    free(copy);
    return mkdir(folder, 0700) == 0 || errno == EEXIST;
}

int tt_state_folder_reserve(const char *folder, const struct tt_state_owner *owner,
                            struct tt_buf *path, struct tt_error *error) {
    DIR *listing = make_folders(folder) ? opendir(folder) : NULL;
    int descriptor = -1;
    /* Copies that start together choose in turn, or one could take the other's glance for use. */
    if (listing && flock(dirfd(listing), LOCK_EX) == 0)
        descriptor = choose_file(listing, folder, owner, path);
    if (descriptor < 0)
        tt_fail(error, "cannot write in %s: %s", folder, strerror(errno));
    if (listing)
        closedir(listing);
    return descriptor;
}

bool tt_state_folder_find(const char *folder, const struct tt_state_owner *owner,
                          struct tt_buf *path) {
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    struct tt_buf note = {0}, name = {0};
    put_note(&note, owner);
    enum kinship closest = UNRELATED;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = tt_text_ends(tt_text_of(entry->d_name), suffix)
                             ? openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC)
                             : -1;
        if (descriptor < 0)
            continue;
        enum kinship kinship = compare_note(descriptor, tt_buf_text(&note));
        close(descriptor);
        if (kinship > closest)
            tt_buf_set(&name, tt_text_of(entry->d_name));
        closest = TT_MAX(closest, kinship);
    }
    if (closest)
        put_path(path, folder, &name);
    closedir(listing);
    tt_buf_free(&note);
    tt_buf_free(&name);
    return closest != UNRELATED;
}

bool tt_state_folder_inspect(const char *folder, struct tt_error *finding) {
    char *copy = tt_strdup(folder), *nearest = copy;
    while (access(nearest, F_OK) != 0 && errno == ENOENT)
        nearest = dirname(nearest);
    bool writable = access(nearest, W_OK | X_OK) == 0;
    if (writable)
        tt_fail(finding, "it is kept in %s", folder);
    else
        tt_fail(finding, "none, since %s cannot be written: %s; give --state", folder,
                strerror(errno));
    free(copy);
    return writable;
}
