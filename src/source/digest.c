#include "source/digest.h"

uint64_t tt_digest_member(struct tt_text key, uint64_t value) {
    uint64_t both[] = {tt_text_fingerprint(key), value};
    return value ? tt_text_fingerprint((struct tt_text){(const char *)both, sizeof both}) : 0;
}

uint64_t tt_digest_read_member(struct tt_json *json) {
    struct tt_text key = json->key;
    return tt_digest_member(key, tt_digest_value(json));
}

uint64_t tt_digest_value(struct tt_json *json) {
    uint64_t digest = 0;
    char first = tt_json_peek(json);
    if (json->depth >= TT_JSON_MAX_DEPTH - 1) {
        tt_json_skip(json);
    } else if (first == '{') {
        TT_JSON_MEMBERS (json)
            digest += tt_digest_read_member(json);
    } else if (first == '[') {
        TT_JSON_ELEMENTS (json)
            digest = tt_digest_member(tt_text_of(""), (31 * digest + tt_digest_value(json)) ^ 1);
    } else if (first == '"') {
        struct tt_text text = tt_json_string(json);
        digest = text.len ? tt_text_fingerprint(text) : 0;
    } else if (first == '-' || tt_is_digit(first)) {
        double number = tt_json_number(json);
        memcpy(&digest, &number, sizeof digest);
    } else {
        digest = tt_json_present(json);
    }
    return digest;
}
