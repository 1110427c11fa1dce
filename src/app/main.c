#include "app/commands/commands.h"

#include "base/suggestion.h"

#include <errno.h>

static int print_options(struct tt_options *options) {
    tt_options_print(options, options->format);
    return 0;
}

static const struct command {
    const char *name;
    int (*run)(struct tt_options *options);
    enum { NOTHING, FILES, ONE_JOB } takes;
} commands[] = {
    {"run", tt_command_run, NOTHING},       {"replay", tt_command_replay, FILES},
    {"check", tt_command_check, NOTHING},   {"metrics", tt_command_metrics, NOTHING},
    {"options", print_options, NOTHING},    {"help", print_options, NOTHING},
    {"status", tt_command_status, ONE_JOB}, {"history", tt_command_history, ONE_JOB},
};

static int run_command(const struct command *command, struct tt_options *options) {
    if (command->takes == FILES && !options->operands.list.count)
        tt_log(TT_ERROR, "%s needs at least one FILE; - is standard input", command->name);
    else if (command->takes == ONE_JOB && options->operands.list.count > 1)
        tt_log(TT_ERROR, "%s takes one JOB at most, but got \"%s\" too", command->name,
               options->operands.list.items[1]);
    else if (command->takes == NOTHING && options->operands.list.count)
        tt_log(TT_ERROR, "%s takes no argument, but got \"%s\"", command->name,
               options->operands.list.items[0]);
    else
        return command->run(options);
    return TT_EXIT_USAGE;
}

static int dispatch(struct tt_options *options) {
    if (options->help)
        return print_options(options);
    if (options->version) {
        puts("tasktally " PACKAGE_VERSION);
        return 0;
    }
    struct tt_suggestion suggestion = {
        .given = tt_text_cut(tt_text_of(options->command ? options->command : "run"), 100)};
    for (size_t i = 0; i < TT_COUNT_OF(commands); i++) {
        if (tt_text_is(suggestion.given, commands[i].name))
            return run_command(&commands[i], options);
        tt_suggestion_consider(&suggestion, commands[i].name);
    }
    tt_log(TT_ERROR, "unknown command \"%.*s\"%s", TT_TEXT_ARGS(suggestion.given),
           tt_suggestion_words(&suggestion, ""));
    return TT_EXIT_USAGE;
}

int main(int argc, char **argv) {
    struct tt_options options;
    struct tt_error error;
    int status = tt_options_load(&options, argc, argv, &error);
    /* Also after a failure, so that the error comes in the format that was asked for. */
    tt_log_set_level(options.log_level);
    tt_log_as_json(options.log_format == TT_FORMAT_JSON);
    if (status)
        tt_log(TT_ERROR, "%s", error.text);
    else
        status = dispatch(&options);
    tt_options_free(&options);
    if (fflush(stdout) == 0)
        return status;
    tt_log(TT_ERROR, "cannot write to standard output: %s", strerror(errno));
    return TT_EXIT_FAILURE;
}
