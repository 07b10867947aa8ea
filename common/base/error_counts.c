#include "base/error_counts.h"

#include "base/memory.h"
#include "base/metrics.h"

static ty_metric by_status[TY_UPDATE_REQUIRED + 1];

__attribute__((constructor)) static void register_all(void)
{
    for (size_t status = TY_OK + 1; status < TY_COUNT(by_status); status++) {
        by_status[status] =
            (ty_metric){"tyr_request_errors_total", ty_heap_format("code=\"%s\"", ty_status_name((ty_status)status)),
                        "Requests that this process answered with an error, a module's refusals included."};
        ty_metric_register(&by_status[status]);
    }
}

void ty_count_request_error(ty_status status)
{
    ty_metric_add(&by_status[status > TY_OK && (size_t)status < TY_COUNT(by_status) ? status : TY_UNKNOWN], 1);
}
