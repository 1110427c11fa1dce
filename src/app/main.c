#include "app/commands/commands.h"

#include <errno.h>

static int print_options(struct tt_options *options) {
    tt_options_print(stdout, options->format);
    return 0;
}

static const struct command {
    const char *name;
    int (*run)(struct tt_options *options);
    bool takes_files;
} commands[] = {
    {"run", tt_command_run, false},     {"replay", tt_command_replay, true},
    {"check", tt_command_check, false}, {"metrics", tt_command_metrics, false},
    {"options", print_options, false},  {"help", print_options, false},
};

static int dispatch(struct tt_options *options) {
    if (options->help)
        return print_options(options);
    if (options->version) {
        puts("tasktally " PACKAGE_VERSION);
        return 0;
    }
    struct tt_text name = tt_text_cut(tt_text_of(options->command ? options->command : "run"), 100);
    const struct command *nearest = commands;
    for (size_t i = 1; i < TT_COUNT_OF(commands); i++)
        if (tt_text_distance(name, tt_text_of(commands[i].name)) <
            tt_text_distance(name, tt_text_of(nearest->name)))
            nearest = &commands[i];
    if (!tt_text_is(name, nearest->name))
        tt_log(TT_ERROR, "unknown command \"%.*s\"; did you mean \"%s\"?", TT_TEXT_ARGS(name),
               nearest->name);
    else if (nearest->takes_files && !options->operands.list.count)
        tt_log(TT_ERROR, "%s needs at least one FILE; - is standard input", nearest->name);
    else if (!nearest->takes_files && options->operands.list.count)
        tt_log(TT_ERROR, "%s takes no argument, but got \"%s\"", nearest->name,
               options->operands.list.items[0]);
    else
        return nearest->run(options);
    return TT_EXIT_USAGE;
}

int main(int argc, char **argv) {
    struct tt_options options;
    struct tt_error error;
    int status = tt_options_load(&options, argc, argv, &error);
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
