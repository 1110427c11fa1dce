/* The files are real, in the run's own folder. A shim under SQLite sees each write and sync. */
#include "disk.h"

#include "../trace.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_PATH = 256 };

/* What a file held before its first write that has not been synced. */
struct synced_image {
    struct copy *copy; /* NULL if this slot is free */
    sqlite3_file *file;
    const char *path;
    struct tt_buf bytes;
};

/* Ours comes after the real file's struct, in the room that SQLite allocates for both. */
struct file_note {
    const char *path;
};

static sqlite3_vfs *real_vfs, vfs;
static const sqlite3_io_methods *real_methods;
static sqlite3_io_methods methods;
static struct synced_image images[8];

static struct file_note *note_of(sqlite3_file *file) {
    return (struct file_note *)(void *)((char *)file + real_vfs->szOsFile);
}

static bool read_file(const char *path, struct tt_buf *bytes) {
    enum { PIECE = 1 << 16 };
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    for (size_t got; (got = fread(tt_buf_reserve(bytes, PIECE), 1, PIECE, file));)
        bytes->len += got;
    fclose(file);
    return true;
}

static void replace_file(const char *path, const struct tt_buf *bytes) {
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(tt_buf_text(bytes).data, 1, bytes->len, file) != bytes->len || fclose(file))
        fail("the simulator cannot write %s: %s", path, strerror(errno));
}

static struct synced_image *image_of(const sqlite3_file *file) {
    for (size_t i = 0; i < TT_COUNT_OF(images); i++)
        if (images[i].file == file)
            return &images[i];
    return NULL;
}

static void drop_image(struct synced_image *image) {
    if (!image)
        return;
    tt_buf_free(&image->bytes);
    *image = (struct synced_image){0};
}

/* Copying a file is slow, so it is done only while a power cut is on its way. */
static void keep_image(sqlite3_file *file) {
    struct copy *copy = running->copy;
    if (!copy->crash_cuts_power || image_of(file))
        return;
    struct synced_image *image = tt_need(image_of(NULL));
    *image = (struct synced_image){.copy = copy, .file = file, .path = note_of(file)->path};
    read_file(image->path, &image->bytes);
}

static int write_bytes(sqlite3_file *file, const void *bytes, int len, sqlite3_int64 offset) {
    process_step("before a write to its disk");
    if (running && running->copy->disk_full)
        return SQLITE_FULL;
    if (running)
        keep_image(file);
    return real_methods->xWrite(file, bytes, len, offset);
}

static int sync_file(sqlite3_file *file, int flags) {
    (void)flags;
    process_step("before a sync of its disk");
    drop_image(image_of(file));
    process_step("after a sync of its disk");
    return SQLITE_OK;
}

static int close_file(sqlite3_file *file) {
    drop_image(image_of(file));
    return real_methods->xClose(file);
}

static int open_file(sqlite3_vfs *shim, const char *path, sqlite3_file *file, int flags,
                     int *out_flags) {
    (void)shim;
    int code = real_vfs->xOpen(real_vfs, path, file, flags, out_flags);
    if (code != SQLITE_OK || !path)
        return code;
    real_methods = file->pMethods;
    methods = *real_methods;
    methods.xWrite = write_bytes;
    methods.xSync = sync_file;
    methods.xClose = close_file;
    file->pMethods = &methods;
    note_of(file)->path = path;
    return code;
}

void disk_setup(void) {
    /* This one takes no locks, so that every file has the same methods. */
    real_vfs = tt_need(sqlite3_vfs_find("unix-none"));
    vfs = *real_vfs;
    vfs.zName = "simulated";
    vfs.szOsFile += (int)sizeof(struct file_note);
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, true);
}

static const char *path_of(const struct copy *copy, const char *suffix) {
    static char path[MAX_PATH];
    snprintf(path, sizeof path, "%s/" STATE_FILE "%s", copy->name, suffix);
    return path;
}

void disk_after_crash(struct copy *copy) {
    for (struct synced_image *image = images; image < images + TT_COUNT_OF(images); image++) {
        if (image->copy != copy)
            continue;
        if (copy->crash_cuts_power)
            replace_file(image->path, &image->bytes);
        drop_image(image);
    }
    /* The dead process's descriptors stay open, so its lock is shed by making a new file. */
    struct tt_buf bytes = {0};
    if (read_file(path_of(copy, ""), &bytes))
        replace_file(path_of(copy, ""), &bytes);
    tt_buf_free(&bytes);
}

bool disk_is_marked_behind(const struct copy *copy) {
    return access(path_of(copy, ".behind"), F_OK) == 0;
}

int disk_count_records(const struct copy *copy) {
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    if (sqlite3_open_v2(path_of(copy, ""), &db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK ||
        sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(db, "SELECT count(*) FROM records", -1, &query, NULL) != SQLITE_OK ||
        sqlite3_step(query) != SQLITE_ROW)
        fail("the state file of %s cannot be read: %s", copy->name, sqlite3_errmsg(db));
    int records = sqlite3_column_int(query, 0);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return records;
}
