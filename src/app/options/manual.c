/* The option table as --help, a reference page, a man page and bash completion. */
#include "app/options/options.h"

#include <stdlib.h>

enum { HELP_INDENT = 32, HELP_WIDTH = 100 };

static const char summary[] =
    "count the task starts, restarts and failures of a Nomad, Kubernetes or Mesos cluster";

static const char *const commands[][3] = {
    {"run", "[run]", "Watch and send until SIGTERM or SIGINT."},
    {"status", "status [--from URL] [--node NAME] [--exit-code] [--format text|json] [JOB]",
     "Say what is wrong now, in the cluster or with one job or node."},
    {"history", "history [--from URL] [--node NAME] [--since T] [--until T] [JOB]",
     "Say what happened and what changed, from a daemon or from its file."},
    {"replay", "replay FILE...", "Count what saved scheduler output shows; - is standard input."},
    {"check", "check", "Try the configuration for real, and say what to mend."},
    {"metrics", "metrics", "Print the metric catalogue."},
    {"options", "options", "Print this table of options."},
};

static const char *const examples[][2] = {
    {"tasktally", "Watch the local Nomad; send to the local Datadog Agent."},
    {"tasktally --statsd -", "Print the lines instead."},
    {"tasktally --statsd none --listen 9102 --state tally.db",
     "Serve Prometheus, exact through restarts."},
    {"tasktally status", "See what is broken, and where to look."},
    {"tasktally status --from http://127.0.0.1:9102 web", "Ask a running daemon about one job."},
    {"tasktally history --since 02:30 --until 03:30", "See what happened last night."},
    {"tasktally check --nomad https://nomad.internal:4646", "Test the address, TLS and the token."},
    {"tasktally replay events.ndjson allocations.json", "Total a saved stream and list."},
    {"tasktally replay --whole monday.json tuesday.json",
     "Also count what was destroyed in between."},
};

static const char ranks[] = "Each option is also a variable (--flush-interval is "
                            "TASKTALLY_FLUSH_INTERVAL) and a key of the "
                            "config file (\"flush-interval\"). A flag outranks a TASKTALLY_ "
                            "variable, which outranks another program's variable, "
                            "which outranks the file. Durations read 250ms, 10s, 5m or 1h30m.";

static const char exit_statuses[] =
    "Exit status: 0 success, 1 failure or bad input, 2 bad usage, 3 a problem (--exit-code).";

static void print_wrapped(const char *text, int column, int indent) {
    struct tt_text rest = tt_text_of(text), word;
    for (bool first = true; tt_text_split(&rest, ' ', &word); first = false) {
        if (first ? column > indent - 2 && indent : column + 1 + (int)word.len > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < indent ? indent - column : column > 0, "",
                         TT_TEXT_ARGS(word));
    }
    putchar('\n');
}

/* Puts a backslash before each of the special characters. */
static void print_escaped(const char *before, const char *text, const char *special,
                          const char *after) {
    fputs(before, stdout);
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    fputs(after, stdout);
}

static void print_option(enum tt_format format, const struct tt_option *option) {
    char *synopsis = option->placeholder ? tt_format("--%s %s", option->name, option->placeholder)
                                         : tt_format("--%s", option->name);
    struct tt_buf meaning = {0};
    tt_buf_puts(&meaning, option->help);
    if (option->type == TT_OPTION_LIST || option->type == TT_OPTION_REPEATED)
        tt_buf_puts(&meaning, " Repeatable.");
    if (option->fallback)
        tt_buf_printf(&meaning, " Default: %s.", option->fallback);
    if (option->foreign)
        tt_buf_printf(&meaning, " Also %s.", option->foreign);
    if (format == TT_FORMAT_MARKDOWN) {
        print_escaped("| `", synopsis, "|", "` | ");
        print_escaped("", tt_buf_string(&meaning), "<*$", " |\n");
    } else if (format == TT_FORMAT_MAN) {
        print_escaped(".TP\n.B ", synopsis, "-", "\n");
        print_escaped("", tt_buf_string(&meaning), "-", "\n");
    } else {
        print_wrapped(tt_buf_string(&meaning), printf("  %s", synopsis), HELP_INDENT);
    }
    free(synopsis);
    tt_buf_free(&meaning);
}

static void print_options(const struct tt_options *options, enum tt_format format,
                          const char *before_heading, const char *after_heading) {
    for (size_t i = 0; i < options->all.count; i++) {
        const struct tt_option *option = options->all.items[i].option;
        if (option->type == TT_OPTION_SECTION)
            printf("%s%s%s", before_heading, option->name, after_heading);
        else
            print_option(format, option);
    }
}

static void print_help(const struct tt_options *options) {
    const struct tt_scheduler *implied = options->implied;
    printf("tasktally: %s\n\nUsage: tasktally [COMMAND] [OPTIONS]\n", summary);
    if (implied)
        printf("As %s, it implies --%s %s. Begin with the command status.\n", implied->plugin_name,
               implied->name, implied->default_address);
    puts("\nCommands:");
    for (size_t i = 0; i < TT_COUNT_OF(commands); i++)
        print_wrapped(commands[i][2], printf("  %s", commands[i][1]), HELP_INDENT);
    print_wrapped("Print this, or the version.", printf("  --help, --version"), HELP_INDENT);
    print_options(options, TT_FORMAT_TEXT, "\n", ":\n");
    putchar('\n');
    print_wrapped(ranks, 0, 0);
    printf("%s\n\nExamples:\n", exit_statuses);
    for (size_t i = 0; i < TT_COUNT_OF(examples); i++)
        printf("  # %s\n  %s\n", examples[i][1], examples[i][0]);
}

static void print_markdown(const struct tt_options *options) {
    fputs("# Options\n\nThis page is the output of `tasktally options --format markdown`.\n\n",
          stdout);
    print_wrapped(ranks, 0, 0);
    printf("In the config file, a repeatable option takes an array.\n\n%s\n", exit_statuses);
    print_options(options, TT_FORMAT_MARKDOWN, "\n## ", "\n\n| Option | Meaning |\n|---|---|\n");
}

static void print_man(const struct tt_options *options) {
    printf(".TH TASKTALLY 1 \"\" \"tasktally %s\"\n.SH NAME\ntasktally \\- %s\n", PACKAGE_VERSION,
           summary);
    fputs(".SH SYNOPSIS\n.B tasktally\n[COMMAND] [OPTIONS]\n.SH COMMANDS\n", stdout);
    for (size_t i = 0; i < TT_COUNT_OF(commands); i++) {
        print_escaped(".TP\n.B ", commands[i][1], "-", "\n");
        print_escaped("", commands[i][2], "-", "\n");
    }
    print_escaped(".SH OPTIONS\n", ranks, "-", "\n");
    print_options(options, TT_FORMAT_MAN, ".SS ", "\n");
    printf(".SH EXIT STATUS\n%s\n.SH EXAMPLES\n", strchr(exit_statuses, '0'));
    for (size_t i = 0; i < TT_COUNT_OF(examples); i++) {
        print_escaped(".TP\n.B ", examples[i][0], "-", "\n");
        printf("%s\n", examples[i][1]);
    }
}

static void print_completion(const struct tt_options *options) {
    fputs("# shellcheck shell=bash\n_tasktally() {\n    local word=${COMP_WORDS[COMP_CWORD]} "
          "choices=\n    case ${COMP_WORDS[COMP_CWORD - 1]} in\n",
          stdout);
    for (size_t i = 0; i < options->all.count; i++) {
        const struct tt_option *option = options->all.items[i].option;
        if (!option->choices)
            continue;
        printf("    --%s) choices='", option->name);
        for (const char *const *choice = option->choices; *choice; choice++)
            printf("%s ", *choice);
        fputs("' ;;\n", stdout);
    }
    fputs("    esac\n    if [[ $word == -* ]]; then\n        choices='--help --version", stdout);
    for (size_t i = 0; i < options->all.count; i++) {
        const struct tt_option *option = options->all.items[i].option;
        if (option->type != TT_OPTION_SECTION)
            printf(" --%s", option->name);
    }
    fputs("'\n    elif ((COMP_CWORD == 1)); then\n        choices='", stdout);
    for (size_t i = 0; i < TT_COUNT_OF(commands); i++)
        printf("%s ", commands[i][0]);
    fputs("'\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- "
          "\"$word\")\n}\ncomplete -o default -F _tasktally tasktally\n",
          stdout);
}

void tt_options_print(const struct tt_options *options, enum tt_format format) {
    if (format == TT_FORMAT_MARKDOWN)
        print_markdown(options);
    else if (format == TT_FORMAT_MAN)
        print_man(options);
    else if (format == TT_FORMAT_BASH)
        print_completion(options);
    else
        print_help(options);
}
