#include "net/router.h"

#include <stdlib.h>

struct tt_route {
    const char *path;
    tt_answerer *answer;
    void *context;
    bool is_listed;
};

void tt_router_add(struct tt_router *router, const char *path, tt_answerer *answer, void *context) {
    *TT_PUSH(router->routes) = (struct tt_route){path, answer, context, true};
}

void tt_router_add_unlisted(struct tt_router *router, const char *path, tt_answerer *answer,
                            void *context) {
    *TT_PUSH(router->routes) = (struct tt_route){path, answer, context, false};
}

void tt_router_answer(void *context, struct tt_exchange *exchange) {
    const struct tt_router *router = context;
    const struct tt_route *routes = router->routes.items;
    size_t count = router->routes.count, left_to_list = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(exchange->path, routes[i].path) == 0) {
            routes[i].answer(routes[i].context, exchange);
            return;
        }
        left_to_list += routes[i].is_listed;
    }
    exchange->status = 404;
    tt_buf_puts(&exchange->body, TT_NO_SUCH_ROUTE);
    for (size_t i = 0; i < count; i++) {
        if (!routes[i].is_listed)
            continue;
        tt_buf_puts(&exchange->body, routes[i].path);
        if (--left_to_list > 0)
            tt_buf_puts(&exchange->body, left_to_list > 1 ? ", " : " and ");
    }
    tt_buf_put(&exchange->body, '\n');
}

void tt_router_free(struct tt_router *router) {
    free(router->routes.items);
}
