/* The routes by which a supervisor asks how the daemon is. */
#include "app/daemon/daemon.h"

#include "view/page.h"

static void answer_health(void *context, struct tt_exchange *exchange) {
    (void)context;
    tt_buf_puts(&exchange->body, "ok\n");
}

static void answer_readiness(void *daemon, struct tt_exchange *exchange) {
    const char *trouble = tt_daemon_trouble(daemon);
    exchange->status = trouble ? 503 : 200;
    tt_buf_printf(&exchange->body, "%s\n", trouble ? trouble : "ok");
}

void tt_daemon_add_routes(struct tt_daemon *daemon) {
    tt_router_add(&daemon->app.router, "/healthz", answer_health, NULL);
    tt_router_add(&daemon->app.router, "/readyz", answer_readiness, daemon);
    tt_daemon_add_api(daemon);
    tt_page_add_routes(&daemon->app.router);
}
