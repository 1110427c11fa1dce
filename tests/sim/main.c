/* The simulator's command line. Each run has a process and a folder of its own. */
#include "causes/causes.h"
#include "changes/changes.h"
#include "incidents/audit.h"
#include "incidents/pager.h"
#include "random.h"
#include "scenarios/scenario.h"
#include "seed.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A run that takes this many real seconds is stuck. */
enum { RUN_LIMIT = 300 };

static const char usage[] =
    "Usage: sim scenarios                    run every scenario\n"
    "       sim seeds FIRST COUNT [SECONDS]  run seeds in order, for at most that long\n"
    "       sim scenario NAME [OPTION...]    run one, with a trace\n"
    "       sim seed N [OPTION...]           run one, with a trace\n"
    "For Kubernetes in place of Nomad, say kubernetes-seeds and kubernetes-seed.\n"
    "       sim incidents FIRST COUNT [PERCENT]   audit the pages; fail if fewer are right\n"
    "       sim quiet-days FIRST COUNT [PERCENT]  the same, for days with no incident\n"
    "       sim incident-seed N [OPTION...]       run one, with a trace; or quiet-day N\n"
    "       sim causes FIRST COUNT [PERCENT]      audit episodes in which many jobs have one "
    "cause\n"
    "       sim cause-seed N [OPTION...]          run one, with a trace\n"
    "       sim changes FIRST COUNT [PERCENT]     audit the changes that problems name\n"
    "       sim change-seed N [OPTION...]         run one, with a trace\n"
    "Options: --requests  trace every request too\n"
    "         --nodes=N   audit the pages on clusters of that size\n";

static const struct scenario *const lists[] = {
    nomad_fault_scenarios, nomad_list_scenarios, restart_scenarios,
    time_rule_scenarios,   two_copy_scenarios,   event_scenarios,
    kubernetes_scenarios,  lease_scenarios,      gap_scenarios};

/* Each model has seeds of its own, so that a change to one leaves the other's days as they are. */
struct seed_kind {
    const char *one, *many; /* the commands */
    void (*run_day)(void);
    double (*print_rates)(void); /* of an audit of pages; else NULL */
};

static const struct seed_kind seed_kinds[] = {
    {"seed", "seeds", run_nomad_day, NULL},
    {"kubernetes-seed", "kubernetes-seeds", run_kubernetes_day, NULL},
    {"incident-seed", "incidents", run_incidents, rates_print_incidents},
    {"quiet-day", "quiet-days", run_quiet_day, rates_print_quiet_days},
    {"cause-seed", "causes", run_episode, tally_print},
    {"change-seed", "changes", run_changes, changes_print},
};

static const char *program;

/* The runs add to this, in memory that they share with their parent. */
static struct ledger_totals *all_runs;

static _Noreturn void give_up(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *walk) {
    (void)facts, (void)type, (void)walk;
    return remove(path);
}

static _Noreturn void run_in_child(void (*run)(void), uint64_t seed, const char *folder) {
    if (chdir(folder) != 0)
        give_up(folder);
    alarm(RUN_LIMIT);
    random_seed(seed);
    run();
    all_runs->facts += totals.facts;
    all_runs->failures += totals.failures;
    all_runs->failures_owed += totals.failures_owed;
    all_runs->excused += totals.excused;
    /* Crashed daemons have left their memory behind, so there is no point in a leak check. */
    _exit(EXIT_SUCCESS);
}

/* Gives the exit status. What the run prints goes to `output`, or for NULL to standard output. */
static int run_apart(void (*run)(void), uint64_t seed, struct tt_buf *output) {
    enum { PIECE = 4096 };
    char folder[64];
    snprintf(folder, sizeof folder, "%s/tasktally-sim-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    int ends[2];
    fflush(stdout);
    pid_t child = mkdtemp(folder) && pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        give_up("cannot start a run");
    if (child == 0) {
        if (output)
            dup2(ends[1], STDOUT_FILENO);
        run_in_child(run, seed, folder);
    }
    close(ends[1]);
    for (ssize_t got; output && (got = read(ends[0], tt_buf_reserve(output, PIECE), PIECE)) > 0;)
        output->len += (size_t)got;
    close(ends[0]);
    int status;
    waitpid(child, &status, 0);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    printf("The run was ended by a signal: %s\n", strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

static bool passes(const struct scenario *scenario) {
    struct tt_buf output = {0};
    bool passed = run_apart(scenario->run, 0, &output) == EXIT_SUCCESS;
    if (!passed)
        printf("FAILED: scenario %s\n%sReplay it with: %s scenario %s\n", scenario->name,
               tt_buf_string(&output), program, scenario->name);
    tt_buf_free(&output);
    return passed;
}

static int run_scenarios(void) {
    int passed = 0, failed = 0;
    for (size_t i = 0; i < TT_COUNT_OF(lists); i++)
        for (const struct scenario *scenario = lists[i]; scenario->name; scenario++)
            ++*(passes(scenario) ? &passed : &failed);
    printf("Scenarios: %d passed, %d failed\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_scenario(const char *name) {
    for (size_t i = 0; i < TT_COUNT_OF(lists); i++)
        for (const struct scenario *scenario = lists[i]; scenario->name; scenario++)
            if (strcmp(scenario->name, name) == 0)
                return run_apart(scenario->run, 0, NULL);
    fprintf(stderr, "There is no scenario %s\n", name);
    return 2;
}

static int run_seeds(const struct seed_kind *kind, unsigned long first, unsigned long count,
                     unsigned long seconds) {
    time_t began = time(NULL);
    unsigned long ran = 0, failed = 0;
    for (; ran < count && (!seconds || time(NULL) - began < (time_t)seconds); ran++) {
        struct tt_buf output = {0};
        if (run_apart(kind->run_day, first + ran, &output) != EXIT_SUCCESS) {
            failed++;
            printf("FAILED: seed %lu\n%sReplay it with: %s %s %lu\n", first + ran,
                   tt_buf_string(&output), program, kind->one, first + ran);
        }
        tt_buf_free(&output);
    }
    printf("Seeds: %lu ran from %lu in %ld s, %lu failed; of %ld counts, %ld had to be exact\n",
           ran, first, (long)(time(NULL) - began), failed, all_runs->facts,
           all_runs->facts - all_runs->excused);
    printf("%ld failures were set against a history, and %ld had to be in it\n", all_runs->failures,
           all_runs->failures_owed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int audit_pages(const struct seed_kind *kind, unsigned long first, unsigned long count,
                       unsigned long least_percent) {
    bool all_ran = true;
    for (unsigned long seed = first; seed < first + count; seed++) {
        if (run_apart(kind->run_day, seed, NULL) == EXIT_SUCCESS)
            continue;
        printf("FAILED: seed %lu\n", seed);
        all_ran = false;
    }
    bool is_enough = kind->print_rates() >= (double)least_percent;
    if (!is_enough)
        printf("FAILED: at least %lu%% must be right\n", least_percent);
    printf("Replay a seed with: %s %s N\n", program, kind->one);
    return all_ran && is_enough ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int refuse_usage(void) {
    fputs(usage, stderr);
    return 2;
}

static unsigned long number(const char *text) {
    if (!*text || text[strspn(text, "0123456789")])
        exit(refuse_usage());
    return strtoul(text, NULL, 10);
}

int main(int argc, char **argv) {
    program = argv[0];
    all_runs =
        mmap(NULL, sizeof *all_runs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (all_runs == MAP_FAILED)
        give_up("mmap");
    bool traces_requests = false;
    for (; argc > 2 && argv[argc - 1][0] == '-'; argc--) {
        struct tt_text option = tt_text_of(argv[argc - 1]);
        if (tt_text_is(option, "--requests"))
            traces_requests = true;
        else
            wanted_host_count = (int)number(tt_text_without(option, "--nodes=").data);
    }
    if (argc == 2 && strcmp(argv[1], "scenarios") == 0)
        return run_scenarios();
    if (argc == 3)
        trace_level = traces_requests ? TRACE_REQUESTS : TRACE_STORY;
    if (argc == 3 && strcmp(argv[1], "scenario") == 0)
        return run_scenario(argv[2]);
    for (size_t i = 0; i < TT_COUNT_OF(seed_kinds) && argc >= 3 && argc <= 5; i++) {
        const struct seed_kind *kind = &seed_kinds[i];
        if (strcmp(argv[1], argc == 3 ? kind->one : kind->many) != 0)
            continue;
        if (kind->print_rates) {
            pager_load("contrib/prometheus/rules.yml");
            rates_start();
            tally_start();
            changes_start();
        }
        if (argc == 3)
            return run_apart(kind->run_day, number(argv[2]), NULL);
        return (kind->print_rates ? audit_pages : run_seeds)(kind, number(argv[2]), number(argv[3]),
                                                             argc == 5 ? number(argv[4]) : 0);
    }
    return refuse_usage();
}
