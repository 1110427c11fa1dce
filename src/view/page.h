/* Serves the page at /, from the files of src/view/page, which are built into the program. */
#ifndef TASKTALLY_VIEW_PAGE_H
#define TASKTALLY_VIEW_PAGE_H

#include "net/router.h"

struct tt_page_file {
    const char *path;          /* such as /page/main.js */
    const unsigned char *text; /* ends with a NUL */
};

/* page.am writes this table. Its last row has no path. */
extern const struct tt_page_file tt_page_files[];

void tt_page_add_routes(struct tt_router *router);

#endif
