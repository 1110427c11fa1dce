#include "source/nomad/advice.h"

#include "source/nomad/client.h"

void tt_nomad_advise(const struct tt_advice *advice, struct tt_buf *command) {
    static const char *const verbs[] = {
        [TT_READ_LOGS] = "alloc logs -stderr", [TT_READ_EVENTS] = "alloc status",
        [TT_READ_JOB] = "job status",          [TT_READ_NODE] = "node status",
        [TT_LIST_NODES] = "node status",       [TT_DRAIN_NODE] = "node drain -enable"};
    enum tt_next_step step = advice->step;
    tt_buf_printf(command, "nomad %s", verbs[step]);
    if (step == TT_READ_NODE || step == TT_DRAIN_NODE)
        tt_advice_add_word(command, advice->node_id);
    if (step > TT_READ_JOB)
        return;
    /* Even the default is given, since the user's NOMAD_NAMESPACE may be any other. */
    tt_buf_puts(command, " -namespace");
    tt_advice_add_word(command, advice->namespace);
    const char *subject = step == TT_READ_JOB ? advice->job : advice->unit_id;
    tt_buf_puts(command, *subject == '-' ? " --" : "");
    tt_advice_add_word(command, subject);
    if (step == TT_READ_LOGS && advice->task)
        tt_advice_add_word(command, advice->task);
}

void tt_nomad_put_unit_url(const void *opened, struct tt_buf *url) {
    const struct tt_nomad_client *client = opened;
    const struct tt_url *ui =
        client->ui.origin ? &client->ui : tt_servers_current(&client->api.servers);
    if (!ui->unix_socket)
        tt_buf_printf(url, "%s%s/ui/allocations/", ui->origin, ui->path);
}
