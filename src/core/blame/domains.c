#include "core/blame/domains.h"

#include <stdlib.h>

enum { NAMED_KINDS = TT_DOMAIN_KINDS - TT_MAX_CHOSEN };

int tt_domain_tag(unsigned kind) {
    static const int named[NAMED_KINDS] = {TT_TAG_DATACENTER, TT_TAG_NODE_CLASS, TT_TAG_NODE_POOL};
    return kind < NAMED_KINDS ? named[kind] : tt_chosen_tag(TT_SCOPE_NODE, kind - NAMED_KINDS);
}

static const char *value_of(const struct tt_node *node, unsigned kind) {
    const char *named[NAMED_KINDS] = {node->datacenter, node->class, node->pool};
    return kind < NAMED_KINDS ? named[kind] : node->chosen[kind - NAMED_KINDS];
}

void tt_domains_begin(struct tt_domains *domains) {
    TT_EACH (struct tt_domain, domain, &domains->table) {
        domain->node_count = 0;
        domain->in_service = false;
    }
}

struct tt_domain *tt_domains_join(struct tt_domains *domains, unsigned kind,
                                  const struct tt_node *node) {
    const char *key = domains->keys[kind], *value = value_of(node, kind);
    if (!key || !value || !*value)
        return NULL;
    domains->key.len = 0;
    tt_buf_puts(&domains->key, key);
    tt_buf_put(&domains->key, ' ');
    tt_buf_puts(&domains->key, value);
    struct tt_domain *domain =
        tt_table_ensure(&domains->table, tt_buf_text(&domains->key), sizeof *domain);
    domain->kind = kind;
    domain->value = tt_table_key(domain).data + strlen(key) + 1;
    domain->node_count++;
    domain->in_service |= node->state == TT_NODE_IS_READY || node->state == TT_NODE_IS_UNKNOWN;
    return domain;
}

void tt_domains_end(struct tt_domains *domains) {
    uint32_t number = 0;
    TT_EACH (struct tt_domain, domain, &domains->table) {
        if (domain->node_count) {
            domain->number = number++;
            continue;
        }
        free(domain->verdict.explanation);
        tt_table_remove(&domains->table, domain);
    }
}

void tt_domains_free(struct tt_domains *domains) {
    tt_domains_begin(domains);
    tt_domains_end(domains);
    tt_table_clear(&domains->table);
    tt_buf_free(&domains->key);
}
