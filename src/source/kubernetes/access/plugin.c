#include "source/kubernetes/access/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT (30 * TT_SECOND)

enum { MAX_OUTPUT = 1 << 20, COMPLAINT_SIZE = 300, LONGEST_PLAIN_WORD = 19 };

struct tt_kube_plugin {
    const struct tt_kube_exec *exec;
    pid_t pid; /* 0 once it has ended */
    /* Files in memory. Unlike pipes, they never fill up and need no reader. */
    int output, complaints;
    int64_t started_at;
};

static bool is_set_by(const struct tt_kube_exec *exec, const char *pair) {
    for (size_t i = 0; i < exec->variables.list.count; i++)
        if (strncmp(exec->variables.list.items[i], pair, strcspn(pair, "=") + 1) == 0)
            return true;
    return false;
}

/* Gives an error number. */
static int spawn(struct tt_kube_plugin *plugin) {
    const struct tt_kube_exec *exec = plugin->exec;
    TT_VECTOR(char *) arguments = {0}, variables = {0};
    for (size_t i = 0; i < exec->arguments.list.count; i++)
        *TT_PUSH(arguments) = exec->arguments.list.items[i];
    *TT_PUSH(arguments) = NULL;
    for (size_t i = 0; i < exec->variables.list.count; i++)
        *TT_PUSH(variables) = exec->variables.list.items[i];
    for (char **pair = environ; *pair; pair++)
        if (!is_set_by(exec, *pair))
            *TT_PUSH(variables) = *pair;
    *TT_PUSH(variables) = NULL;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, plugin->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, plugin->complaints, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* It gets a process group, so that its children die with it, and the signals that we ignore. */
    posix_spawnattr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    pid_t pid;
    int failure = posix_spawnp(&pid, exec->arguments.list.items[0], &files, &attributes,
                               arguments.items, variables.items);
    plugin->pid = failure ? 0 : pid;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free(arguments.items);
    free(variables.items);
    return failure;
}

struct tt_kube_plugin *tt_kube_plugin_start(const struct tt_kube_exec *exec,
                                            struct tt_error *error) {
    struct tt_kube_plugin *plugin = tt_alloc(sizeof *plugin);
    *plugin = (struct tt_kube_plugin){.exec = exec,
                                      .output = memfd_create("plugin output", MFD_CLOEXEC),
                                      .complaints = memfd_create("plugin errors", MFD_CLOEXEC),
                                      .started_at = tt_clock_steady()};
    int failure = plugin->output < 0 || plugin->complaints < 0 ? errno : spawn(plugin);
    if (!failure)
        return plugin;
    const char *hint = failure == ENOENT ? exec->install_hint : NULL;
    tt_fail(error, "cannot be run: %s%s%s", strerror(failure), hint ? "; " : "", hint ? hint : "");
    tt_kube_plugin_free(plugin);
    return NULL;
}

static off_t size_of(int descriptor) {
    struct stat facts;
    return fstat(descriptor, &facts) == 0 ? facts.st_size : 0;
}

/* Its last line of errors says why it failed. A long word may be a secret, and is blanked. */
static void explain_failure(const struct tt_kube_plugin *plugin, int status,
                            struct tt_error *error) {
    char tail[COMPLAINT_SIZE + 1] = "";
    off_t start = TT_MAX(size_of(plugin->complaints) - COMPLAINT_SIZE, 0);
    ssize_t len = pread(plugin->complaints, tail, COMPLAINT_SIZE, start);
    while (len > 0 && tt_is_space(tail[len - 1]))
        tail[--len] = '\0';
    /* The first word may be the short end of a long one. */
    char *line = strrchr(tail, '\n');
    line = line ? line + 1 : tail + (start ? strcspn(tail, " ") : 0);
    for (char *word = line; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (length > LONGEST_PLAIN_WORD)
            memset(word, '*', length);
        word += length;
    }
    tt_fail(error, "%s %d%s%s", WIFEXITED(status) ? "exited with status" : "was killed by signal",
            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), *line ? ": " : "", line);
}

static const char *string_at(const json_t *object, const char *key) {
    const char *string = json_string_value(json_object_get(object, key));
    return string && *string ? string : NULL;
}

static bool read_credential(const struct tt_kube_exec *exec, const json_t *answer,
                            struct tt_kube_credential *credential, struct tt_error *error) {
    const json_t *status = json_object_get(answer, "status");
    const char *token = string_at(status, "token"),
               *certificate = string_at(status, "clientCertificateData"),
               *key = string_at(status, "clientKeyData"),
               *expiry = string_at(status, "expirationTimestamp");
    *credential = (struct tt_kube_credential){0};
    if (!json_is_object(status))
        return tt_fail(error, "did not print an ExecCredential in JSON");
    if (!tt_text_is(tt_text_of(string_at(answer, "apiVersion")), exec->api_version))
        return tt_fail(error, "did not answer in the version %s", exec->api_version);
    if (!certificate != !key || (!token && !certificate))
        return tt_fail(error, "gave neither a token nor a certificate with its key");
    if (token && !tt_kube_token_is_sound(token))
        return tt_fail(error, "gave a token that is not on one line");
    if (expiry && !tt_time_parse(tt_text_of(expiry), &credential->expires_at))
        return tt_fail(error, "gave an expirationTimestamp that is not a time");
    credential->token = token ? tt_strdup(token) : NULL;
    credential->certificate = certificate ? tt_strdup(certificate) : NULL;
    credential->key = key ? tt_strdup(key) : NULL;
    return true;
}

enum tt_kube_progress tt_kube_plugin_poll(struct tt_kube_plugin *plugin,
                                          struct tt_kube_credential *credential,
                                          struct tt_error *error) {
    int status = 0;
    if (waitpid(plugin->pid, &status, WNOHANG) != 0)
        plugin->pid = 0;
    if (size_of(plugin->output) + size_of(plugin->complaints) > MAX_OUTPUT) {
        tt_fail(error, "printed more than 1 MiB");
        return TT_KUBE_FAILED;
    }
    if (plugin->pid && tt_clock_steady() - plugin->started_at < TIME_LIMIT)
        return TT_KUBE_PENDING;
    if (plugin->pid) {
        tt_fail(error, "did not end within %s; if it waits for a login, run kubectl first",
                tt_duration_format(TIME_LIMIT).text);
        return TT_KUBE_FAILED;
    }
    if (status) {
        explain_failure(plugin, status, error);
        return TT_KUBE_FAILED;
    }
    /* jansson's own message is not used, since it quotes the input. */
    lseek(plugin->output, 0, SEEK_SET);
    json_t *answer = json_loadfd(plugin->output, 0, NULL);
    bool read = read_credential(plugin->exec, answer, credential, error);
    json_decref(answer);
    return read ? TT_KUBE_READY : TT_KUBE_FAILED;
}

void tt_kube_plugin_free(struct tt_kube_plugin *plugin) {
    if (!plugin)
        return;
    if (plugin->pid) {
        kill(-plugin->pid, SIGKILL);
        kill(plugin->pid, SIGKILL);
        waitpid(plugin->pid, NULL, 0);
    }
    if (plugin->output >= 0)
        close(plugin->output);
    if (plugin->complaints >= 0)
        close(plugin->complaints);
    free(plugin);
}
