/*
 * The map of jobs against nodes. Of a large cluster it can show only a little, and the worst jobs
 * seldom meet on the worst nodes. So the two are chosen together:
 *
 * 1. Each domain with a problem gets one column, and so does each node with one.
 * 2. The rows are the worst jobs, and those that have failed most in these columns.
 * 3. The other columns are where those rows have their trouble: nodes if it is in a few, and whole
 *    racks if it is spread thin. The last has all other nodes, so that each row adds up.
 */
#include "tasktally/view/view.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MOST_BAD_DOMAINS = TT_MAP_COLUMNS / 2,
    MOST_BAD_COLUMNS = TT_MAP_COLUMNS * 2 / 3,
    ROWS_FOR_BAD_COLUMNS = TT_MAP_ROWS / 2,
    NODES_SAMPLED = 40, /* of a bad domain, to find its jobs */
    STANDS_OUT = 20,    /* a node with one part in so many of the trouble is shown alone */
    CROWDED = 3,        /* with so many nodes for each free column, they are grouped */
};

static void join(struct tt_view_map *map, struct tt_view_column *column, struct tt_view_row *node) {
    node->place = (size_t)(column - map->columns) + 1;
    column->node_count++;
    column->failures += node->failures;
}

static void add_node_column(struct tt_view_map *map, struct tt_view_row *node) {
    struct tt_view_column *column = &map->columns[map->column_count++];
    column->node = node;
    join(map, column, node);
}

/* One who asks for a rack, or for a node in it, wants to see the nodes. */
static void add_bad_domain(struct tt_view *view, const struct tt_view_problem *problem) {
    const struct tt_view_filter *asked = &view->scope->asked;
    const struct tt_domain *domain = problem->finding->domain;
    if (asked->node ||
        (asked->domain_value && tt_view_name_matches(asked->domain_value, domain->value)))
        return;
    struct tt_view_map *map = &view->map;
    struct tt_view_column *column = &map->columns[map->column_count];
    for (size_t i = 0; i < view->nodes.sorted.count; i++) {
        struct tt_view_row *node = view->nodes.sorted.items[i];
        if (!node->place && node->cluster == problem->cluster && tt_domain_has(domain, node->node))
            join(map, column, node);
    }
    if (column->node_count == 0)
        return;
    column->domain_key = problem->domain_key;
    column->domain_value = domain->value;
    column->problem = problem->finding;
    map->column_count++;
}

static void add_bad_columns(struct tt_view *view) {
    struct tt_view_map *map = &view->map;
    for (size_t i = 0; i < view->problems.count && map->column_count < MOST_BAD_DOMAINS; i++)
        if (view->problems.items[i].finding->domain)
            add_bad_domain(view, &view->problems.items[i]);
    for (size_t i = 0; i < view->nodes.sorted.count && map->column_count < MOST_BAD_COLUMNS; i++) {
        struct tt_view_row *node = view->nodes.sorted.items[i];
        if (node->problem && !node->place)
            add_node_column(map, node);
    }
}

/* Reading cells from the history. */

struct reading {
    struct tt_view *view;
    struct tt_table sample; /* the IDs of the nodes to read, while the rows are chosen */
    struct tt_table hits;
};

/* How often a job has failed in a column. */
struct hit {
    struct tt_entry entry; /* keyed by the two that follow */
    struct hit_key {
        struct tt_view_row *job;
        size_t place;
    } key;
    uint64_t failures;
};

static struct tt_view_row *row_of_job(const struct reading *reading,
                                      const struct tt_history_job *job) {
    return tt_view_job_row(reading->view, job->scheduler, job->namespace, job->job);
}

/* Until the rows are chosen, any job may be one. */
static bool wants_job(const void *context, const struct tt_history_job *job) {
    const struct reading *reading = context;
    return tt_view_admits(reading->view->scope, job->namespace, job->job, job->group) &&
           (!reading->view->map.row_count || row_of_job(reading, job)->place);
}

static bool wants_node(const void *context, const struct tt_history_node *node) {
    const struct reading *reading = context;
    return reading->view->map.row_count
               ? tt_view_admits_node(reading->view->scope, node->id)
               : tt_table_find(&reading->sample, tt_text_of(node->id)) != NULL;
}

static struct tt_view_cell *cell_of(const struct tt_view_row *job, struct tt_view_row *node) {
    if (!node->cells)
        node->cells = tt_alloc(TT_MAP_ROWS * sizeof *node->cells);
    return &node->cells[job->place - 1];
}

static void take_cell(void *context, const struct tt_history_job *job_name,
                      const struct tt_history_node *node_name, uint64_t failures) {
    struct reading *reading = context;
    struct tt_view_row *job = row_of_job(reading, job_name),
                       *node = tt_view_node_row(reading->view, node_name->scheduler, node_name->id,
                                                NULL);
    if (reading->view->map.row_count) {
        cell_of(job, node)->failures += failures;
    } else if (node->place && job->failures) {
        struct hit_key key = {job, node->place};
        struct hit *hit = tt_table_ensure(&reading->hits,
                                          (struct tt_text){(char *)&key, sizeof key}, sizeof *hit);
        hit->key = key;
        hit->failures += failures;
    }
}

static void read_cells(struct reading *reading) {
    const struct tt_view *view = reading->view;
    struct tt_history_filter filter = {.admits_job = wants_job,
                                       .admits_node = wants_node,
                                       .context = reading,
                                       .reason = view->scope->history.reason,
                                       .since = view->totals->since,
                                       .until = view->scope->asked.until};
    if (view->totals->failures)
        tt_history_each_cell(view->scene->history, &filter, take_cell, reading);
}

/* The rows. */

/* Each bad column in turn picks the job that has failed most in it, of those not yet picked. */
static size_t pick_jobs_of_bad_columns(struct tt_view *view) {
    struct reading reading = {.view = view};
    size_t sampled[TT_MAP_COLUMNS + 1] = {0}, picked = 0;
    for (size_t i = 0; i < view->nodes.sorted.count; i++) {
        const struct tt_view_row *node = view->nodes.sorted.items[i];
        if (node->place && node->failures && sampled[node->place]++ < NODES_SAMPLED)
            tt_table_ensure(&reading.sample, tt_text_of(node->scope), sizeof(struct tt_entry));
    }
    if (tt_table_count(&reading.sample))
        read_cells(&reading);
    for (size_t turn = 0; turn < (size_t)ROWS_FOR_BAD_COLUMNS * view->map.column_count &&
                          picked < ROWS_FOR_BAD_COLUMNS;
         turn++) {
        const struct hit *best = NULL;
        TT_EACH (const struct hit, hit, &reading.hits)
            if (hit->key.place == 1 + turn % view->map.column_count && !hit->key.job->place &&
                (!best || hit->failures > best->failures))
                best = hit;
        if (best)
            best->key.job->place = ++picked;
    }
    tt_table_clear(&reading.sample);
    tt_table_clear(&reading.hits);
    return picked;
}

/* Moves them to the front of the sorted jobs, and keeps their order. */
static void choose_rows(struct tt_view *view) {
    struct tt_view_row **jobs = view->jobs.sorted.items;
    size_t count = view->jobs.sorted.count, rows = 0;
    size_t room = TT_MAP_ROWS - (count > TT_MAP_ROWS ? pick_jobs_of_bad_columns(view) : 0);
    size_t failing = 0;
    for (size_t i = 0; i < count; i++)
        failing += jobs[i]->failures && !jobs[i]->place;
    /* Jobs that cannot be placed fill no cell, so they leave half of the room to those that fail.
     */
    size_t quiet_room = room - TT_MIN(failing, room / 2);
    for (size_t i = 0; i < count && rows < TT_MAP_ROWS; i++) {
        struct tt_view_row *job = jobs[i];
        if (!job->place && (room == 0 || (!job->failures && quiet_room == 0)))
            continue;
        room -= !job->place;
        quiet_room -= !job->failures;
        memmove(&jobs[rows + 1], &jobs[rows], (i - rows) * sizeof(struct tt_view_row *));
        jobs[rows] = job;
        job->place = ++rows;
    }
    view->map.row_count = rows;
}

/* A copy on a node that is down neither runs nor waits, as far as anyone knows. */
static void count_unit(struct tt_view *view, const struct tt_unit *unit, struct tt_view_row *job,
                       struct tt_view_row *node) {
    (void)view;
    if (!job->place || unit->node->state == TT_NODE_IS_DOWN)
        return;
    if (tt_census_unit_runs(unit))
        cell_of(job, node)->running++;
    else if (!unit->stop_reason)
        cell_of(job, node)->waiting++;
}

/* The other columns. */

/* A node or a domain that has no column yet, with what the map's rows have there. */
struct candidate {
    struct tt_view_row *node; /* of a domain: its first */
    uint64_t trouble, running;
    size_t order;
};

struct candidates {
    TT_VECTOR(struct candidate) list;
};

static int by_weight(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    if (a->trouble != b->trouble)
        return TT_COMPARE(b->trouble, a->trouble);
    return a->running != b->running ? TT_COMPARE(b->running, a->running)
                                    : TT_COMPARE(a->order, b->order);
}

static void sort(struct candidates *candidates) {
    if (candidates->list.count)
        qsort(candidates->list.items, candidates->list.count, sizeof(struct candidate), by_weight);
}

static struct candidates find_free_nodes(const struct tt_view *view) {
    struct candidates nodes = {0};
    for (size_t i = 0; i < view->nodes.sorted.count; i++) {
        struct candidate each = {.node = view->nodes.sorted.items[i], .order = i};
        for (size_t row = 0; each.node->cells && row < view->map.row_count; row++) {
            each.trouble += each.node->cells[row].failures + each.node->cells[row].waiting;
            each.running += each.node->cells[row].running;
        }
        if (!each.node->place)
            *TT_PUSH(nodes.list) = each;
    }
    sort(&nodes);
    return nodes;
}

static bool share_domain(const struct tt_view_row *a, const struct tt_view_row *b) {
    return a->domain_value == b->domain_value; /* the strings are the domains' own */
}

static struct candidates group_by_domain(const struct candidates *nodes) {
    struct candidates domains = {0};
    struct tt_table known = {0};
    for (size_t i = 0; i < nodes->list.count; i++) {
        const struct candidate *each = &nodes->list.items[i];
        if (each->node->place || !each->node->domain_value)
            continue;
        struct {
            struct tt_entry entry; /* keyed by the address of its value */
            size_t place;
        } *domain = tt_table_ensure(
            &known, (struct tt_text){(const char *)&each->node->domain_value, sizeof(char *)},
            sizeof *domain);
        if (!domain->place) {
            *TT_PUSH(domains.list) = (struct candidate){.node = each->node, .order = each->order};
            domain->place = domains.list.count;
        }
        assert(domains.list.items);
        domains.list.items[domain->place - 1].trouble += each->trouble;
        domains.list.items[domain->place - 1].running += each->running;
    }
    tt_table_clear(&known);
    sort(&domains);
    return domains;
}

/* Takes the free nodes in the domain of `sample`, or all of them if that is NULL. */
static void add_group_column(struct tt_view_map *map, const struct candidates *nodes,
                             const struct tt_view_row *sample) {
    struct tt_view_column *column = &map->columns[map->column_count];
    for (size_t i = 0; i < nodes->list.count; i++) {
        struct tt_view_row *node = nodes->list.items[i].node;
        if (!node->place && (!sample || share_domain(node, sample)))
            join(map, column, node);
    }
    if (sample) {
        column->domain_key = sample->domain_key;
        column->domain_value = sample->domain_value;
    }
    map->column_count += column->node_count > 0;
}

static void share_out(struct tt_view_map *map, const struct candidates *nodes) {
    const struct candidate *each = nodes->list.items, *end = each + nodes->list.count;
    size_t last = TT_MAP_COLUMNS - 1, room = last - map->column_count, troubled = 0;
    uint64_t trouble = 0;
    for (; troubled < nodes->list.count && each[troubled].trouble; troubled++)
        trouble += each[troubled].trouble;
    for (; each < end && each->trouble && map->column_count < last; each++) {
        if (troubled > room && each->trouble * STANDS_OUT < trouble)
            break;
        add_node_column(map, each->node);
    }
    struct candidates domains = group_by_domain(nodes);
    if (domains.list.count > 1 && nodes->list.count > CROWDED * room) {
        for (size_t i = 0; i < domains.list.count && map->column_count < last; i++)
            add_group_column(map, nodes, domains.list.items[i].node);
    } else {
        for (; each < end && map->column_count < last; each++)
            add_node_column(map, each->node);
    }
    free(domains.list.items);
}

static void add_other_columns(struct tt_view *view) {
    struct tt_view_map *map = &view->map;
    struct candidates nodes = find_free_nodes(view);
    if (map->column_count + nodes.list.count > TT_MAP_COLUMNS) {
        share_out(map, &nodes);
        add_group_column(map, &nodes, NULL);
    } else {
        for (size_t i = 0; i < nodes.list.count; i++)
            add_node_column(map, nodes.list.items[i].node);
    }
    free(nodes.list.items);
}

void tt_view_draw_map(struct tt_view *view) {
    struct tt_view_map *map = &view->map;
    add_bad_columns(view);
    choose_rows(view);
    if (map->row_count)
        read_cells(&(struct reading){.view = view});
    map->has_units = tt_view_each_unit(view, count_unit);
    add_other_columns(view);
    TT_EACH (const struct tt_view_row, node, &view->nodes.all) {
        for (size_t row = 0; node->place && node->cells && row < map->row_count; row++) {
            struct tt_view_cell *cell = &map->columns[node->place - 1].cells[row];
            cell->failures += node->cells[row].failures;
            cell->running += node->cells[row].running;
            cell->waiting += node->cells[row].waiting;
        }
    }
}
