/* Parses each line of an event stream with jansson, and prints the number of events. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 2;
    char *line = NULL;
    size_t capacity = 0, events = 0;
    for (ssize_t len; (len = getline(&line, &capacity, file)) > 0;) {
        json_t *frame = json_loadb(line, (size_t)len, 0, NULL);
        events += json_array_size(json_object_get(frame, "Events"));
        json_decref(frame);
    }
    printf("%zu\n", events);
    free(line);
    return fclose(file) != 0;
}
