#include "source/kubernetes/access/yaml_file.h"

#include "base/buf.h"

#include <errno.h>
#include <strings.h>

enum { MAX_FILE = 16 << 20, READ_SIZE = 64 << 10, MAX_MERGES = 64 };

static bool read_whole(const char *path, struct tt_buf *bytes, struct tt_error *error) {
    FILE *stream = fopen(path, "re");
    if (!stream)
        return tt_fail(error, "cannot read %s: %s", path, strerror(errno));
    while (!feof(stream) && !ferror(stream) && bytes->len <= MAX_FILE) {
        char *place = tt_buf_reserve(bytes, READ_SIZE);
        bytes->len += fread(place, 1, READ_SIZE, stream);
    }
    bool read = !ferror(stream) || tt_fail(error, "cannot read %s: %s", path, strerror(errno));
    fclose(stream);
    return read && (bytes->len <= MAX_FILE || tt_fail(error, "%s is larger than 16 MiB", path));
}

static bool parse(struct tt_kube_yaml_file *file, struct tt_text text, struct tt_error *error) {
    yaml_parser_t parser;
    tt_need(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.len);
    bool parsed = yaml_parser_load(&parser, &file->document);
    const char *problem = parser.problem ? parser.problem : "out of memory";
    if (!parsed && parser.error == YAML_READER_ERROR)
        tt_fail(error, "%s is not text in UTF-8 or UTF-16: %s at byte %zu", file->path, problem,
                parser.problem_offset);
    else if (!parsed)
        tt_fail(error, "%s:%zu: not valid YAML: %s", file->path, parser.problem_mark.line + 1,
                problem);
    if (!parsed && parser.context)
        tt_fail(error, "%s, %s from line %zu", error->text, parser.context,
                parser.context_mark.line + 1);
    yaml_parser_delete(&parser);
    return parsed;
}

bool tt_kube_yaml_load(struct tt_kube_yaml_file *file, const char *path, struct tt_error *error) {
    *file = (struct tt_kube_yaml_file){.path = path};
    struct tt_buf bytes = {0};
    bool loaded = read_whole(path, &bytes, error) && parse(file, tt_buf_text(&bytes), error);
    tt_buf_free(&bytes);
    yaml_node_t *root = loaded ? tt_kube_yaml_root(file).node : NULL;
    if (root && root->type != YAML_MAPPING_NODE)
        return tt_fail(error, "%s is not a kubeconfig: it has no keys and values", path);
    return loaded;
}

void tt_kube_yaml_free(struct tt_kube_yaml_file *file) {
    yaml_document_delete(&file->document);
}

static bool is(struct tt_kube_yaml place, yaml_node_type_t type) {
    return place.node && place.node->type == type;
}

static struct tt_kube_yaml node_at(struct tt_kube_yaml_file *file, int index) {
    struct tt_kube_yaml place = {file, yaml_document_get_node(&file->document, index)};
    const char *text = tt_kube_yaml_text(place);
    if (is(place, YAML_SCALAR_NODE) && place.node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0))
        place.node = NULL;
    return place;
}

struct tt_kube_yaml tt_kube_yaml_root(struct tt_kube_yaml_file *file) {
    return node_at(file, 1);
}

static struct tt_kube_yaml own_member(struct tt_kube_yaml mapping, const char *key) {
    if (is(mapping, YAML_MAPPING_NODE))
        for (yaml_node_pair_t *pair = mapping.node->data.mapping.pairs.start;
             pair < mapping.node->data.mapping.pairs.top; pair++)
            if (strcmp(tt_kube_yaml_text(node_at(mapping.file, pair->key)), key) == 0)
                return node_at(mapping.file, pair->value);
    return (struct tt_kube_yaml){mapping.file, NULL};
}

/* "<<" brings in the members of other mappings. Aliases can form a circle, hence the limit. */
struct tt_kube_yaml tt_kube_yaml_member(struct tt_kube_yaml mapping, const char *key) {
    struct tt_kube_yaml queue[MAX_MERGES] = {mapping}, found = {mapping.file, NULL};
    for (size_t next = 0, count = 1; next < count && !found.node; next++) {
        found = own_member(queue[next], key);
        struct tt_kube_yaml merged = own_member(queue[next], "<<");
        if (is(merged, YAML_MAPPING_NODE) && count < MAX_MERGES)
            queue[count++] = merged;
        for (size_t i = 0; i < tt_kube_yaml_count(merged) && count < MAX_MERGES; i++)
            queue[count++] = tt_kube_yaml_item(merged, i);
    }
    return found;
}

size_t tt_kube_yaml_count(struct tt_kube_yaml sequence) {
    if (!is(sequence, YAML_SEQUENCE_NODE))
        return 0;
    return (size_t)(sequence.node->data.sequence.items.top -
                    sequence.node->data.sequence.items.start);
}

struct tt_kube_yaml tt_kube_yaml_item(struct tt_kube_yaml sequence, size_t index) {
    return node_at(sequence.file, sequence.node->data.sequence.items.start[index]);
}

const char *tt_kube_yaml_text(struct tt_kube_yaml scalar) {
    return is(scalar, YAML_SCALAR_NODE) ? (const char *)scalar.node->data.scalar.value : "";
}

const char *tt_kube_yaml_string(struct tt_kube_yaml mapping, const char *key) {
    const char *text = tt_kube_yaml_text(tt_kube_yaml_member(mapping, key));
    return *text ? text : NULL;
}

bool tt_kube_yaml_is_true(struct tt_kube_yaml mapping, const char *key) {
    const char *text = tt_kube_yaml_text(tt_kube_yaml_member(mapping, key));
    return !strcasecmp(text, "true") || !strcasecmp(text, "yes") || !strcasecmp(text, "on");
}
