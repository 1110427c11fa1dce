/*
 * fill_history FILE FAILURES: lives through the last 14 days of a cluster of 2,000 jobs and 3,000
 * nodes, and prints what that cost as JSON. A fifth of the failures come in a storm of an hour,
 * which began three hours ago. Half of the others are in crash loops, and half are of any job on
 * any node, which is the worst case for the totals.
 */
#include "../unit/failures.h"

#include "tasktally/base/buf.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

enum { JOBS = 2000, NODES = 3000, LOOPS = 200, STORMY_UNITS = 100000, MINUTES = 14 * 24 * 60 };

static struct tt_failure_log failures;
static struct tt_history *history;
static int64_t longest_turn, longest_cpu, largest;
static unsigned units = STORMY_UNITS;

static unsigned any(unsigned bound) {
    return (unsigned)random() % bound;
}

static int64_t size_on_disk(const char *path) {
    static const char *const endings[] = {"", "-wal", "-shm"};
    int64_t size = 0;
    for (size_t i = 0; i < TT_COUNT_OF(endings); i++) {
        char *name = tt_format("%s%s", path, endings[i]);
        struct stat facts;
        size += stat(name, &facts) == 0 ? facts.st_size : 0;
        free(name);
    }
    return size;
}

static void work(const char *path) {
    for (bool more = true; more;) {
        int64_t began = tt_clock_steady(), cpu = clock();
        more = tt_history_work(history);
        longest_turn = TT_MAX(longest_turn, tt_clock_steady() - began);
        longest_cpu = TT_MAX(longest_cpu, clock() - cpu);
        largest = TT_MAX(largest, size_on_disk(path));
    }
}

static struct made_up ordinary_failure(void) {
    static const enum tt_reason reasons[] = {TT_REASON_EXIT, TT_REASON_EXIT, TT_REASON_EXIT,
                                             TT_REASON_OOM, TT_REASON_DRIVER};
    static struct made_up loops[LOOPS];
    struct made_up fresh = {.job = any(JOBS),
                            .node = any(NODES),
                            .unit = units++,
                            .reason = reasons[any(TT_COUNT_OF(reasons))]};
    if (any(2))
        return fresh;
    struct made_up *loop = &loops[any(LOOPS)];
    if (!loop->unit || !any(100))
        *loop = fresh;
    loop->restarts++;
    return *loop;
}

static struct made_up stormy_failure(void) {
    static uint32_t restarts[STORMY_UNITS];
    unsigned unit = any(STORMY_UNITS);
    return (struct made_up){.job = unit % JOBS,
                            .node = unit * 7 / 5 % NODES,
                            .unit = unit,
                            .restarts = ++restarts[unit]};
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    int64_t total = strtoll(argv[2], NULL, 10), stormy = total / 5, made = 0, entries = 0;
    /* The run itself takes a while, and nothing may age out before it has been read. */
    int64_t end = time(NULL) * TT_SECOND, start = end - MINUTES * TT_MINUTE + TT_HOUR;
    int64_t minutes = MINUTES - 60, storm_at = minutes - 180;
    wall = start;
    history = tt_history_open(&(struct tt_history_settings){.path = argv[1],
                                                            .age = MINUTES * TT_MINUTE,
                                                            .size = 256 << 20,
                                                            .keep_failures = 10000,
                                                            .failures = &failures});
    for (int64_t minute = 0; minute < minutes; minute++) {
        int64_t due = (total - stormy) * (minute + 1) / minutes +
                      stormy * TT_MAX(0, TT_MIN(minute + 1 - storm_at, 60)) / 60;
        bool storms = minute >= storm_at && minute < storm_at + 60;
        for (int64_t count = due - made, i = 0; i < count; i++) {
            wall = start + minute * TT_MINUTE + i * TT_MINUTE / count;
            add_failure(&failures, storms ? stormy_failure() : ordinary_failure());
            if (++made % 100 == 0) {
                char key[32];
                snprintf(key, sizeof key, "%lld", (long long)++entries);
                if (entries % 2)
                    put_change(history, any(JOBS), key, wall);
                else
                    put_problem(history, any(10) ? (int)any(JOBS) : -1, any(NODES), wall,
                                wall + TT_MINUTE);
            }
            if (made % 4096 == 0)
                work(argv[1]);
        }
    }
    work(argv[1]);
    struct tt_history_health health = tt_history_health(history);
    tt_history_close(history);
    printf("{\"in_file\": %d, \"entries\": %lld, \"largest\": %lld, \"longest_turn\": %f, "
           "\"longest_cpu\": %f, \"cpu\": %f}\n",
           health.is_in_file, (long long)entries, (long long)largest, tt_seconds(longest_turn),
           (double)longest_cpu / CLOCKS_PER_SEC, (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
