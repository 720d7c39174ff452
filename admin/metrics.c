/* A snapshot in Prometheus's text format, version 0.0.4. */
#include "snapshot.h"

#include <string.h>

/* One series for each pool. A row with a type starts a family, and those after it belong to it. */
typedef struct series {
    const char *name;
    const char *path; /* to the value, in the pool's JSON */
    const char *type, *help;
    const char *label;
    const char *equals; /* if set, the value is whether the JSON has this string */
} series;

#define GAUGE(name_, path_, help_)                                                                 \
    .name = (name_), .path = (path_), .type = "gauge", .help = (help_)
#define COUNTER(name_, path_, help_)                                                               \
    .name = name_ "_total", .path = (path_), .type = "counter", .help = (help_)
#define STATE(state)                                                                               \
    .name = "state", .path = "state", .label = "state=\"" state "\"", .equals = (state)
#define ENDING(ending)                                                                             \
    .name = "tasks_ended_total", .path = "stats." ending, .label = "ending=\"" ending "\""
#define TIMES(of, suffix, member) .name = of suffix, .path = "timings." of "." member
#define MEDIAN "quantile=\"0.5\""
#define TAIL "quantile=\"0.99\""

static const series catalogue[] = {
    {STATE("running"), .type = "gauge", .help = "Whether the pool is in this state."},
    {STATE("draining")},
    {STATE("stopping")},
    {STATE("terminated")},
    {GAUGE("paused", "paused", "Whether queued tasks are held back.")},

    {GAUGE("core_threads", "config.core_threads", "Below this, every submit starts a thread.")},
    {GAUGE("max_threads", "config.max_threads", "The limit on threads.")},
    {GAUGE("keep_alive_seconds", "config.keep_alive", "How long a spare thread may be idle.")},
    {GAUGE("queue_capacity", "config.queue_capacity", "The limit on queued tasks.")},

    {GAUGE("threads", "stats.threads", "Workers that exist.")},
    {GAUGE("largest_threads", "stats.largest_threads", "The most workers there have been.")},
    {GAUGE("tasks_active", "stats.active", "Tasks that are running.")},
    {GAUGE("tasks_queued", "stats.queued", "Tasks that wait for a worker.")},
    {GAUGE("tasks_scheduled", "stats.scheduled", "Timers and continuations not yet due.")},
    {GAUGE("oldest_run_seconds", "oldest_run", "The age of the oldest run in progress.")},

    {COUNTER("tasks_accepted", "stats.accepted", "Tasks that a submit accepted.")},
    {COUNTER("tasks_rejected", "stats.rejected", "Tasks that a submit refused.")},
    {ENDING("succeeded"), .type = "counter", .help = "Tasks that ended in this way."},
    {ENDING("failed")},
    {ENDING("died")},
    {ENDING("cancelled")},
    {ENDING("discarded")},
    {ENDING("expired")},
    {COUNTER("failed_runs", "stats.failed_runs", "Runs that failed or died.")},
    {COUNTER("thread_failures", "stats.thread_failures", "Threads that could not start.")},

    {GAUGE("measuring", "timings.measuring", "Whether timings are being taken.")},
    {TIMES("queue_wait", "_seconds", "p50"), .label = MEDIAN, .type = "summary",
     .help = "Time spent queued, since measuring began."},
    {TIMES("queue_wait", "_seconds", "p99"), .label = TAIL},
    {TIMES("queue_wait", "_seconds_sum", "total")},
    {TIMES("queue_wait", "_seconds_count", "count")},
    {TIMES("queue_wait", "_max_seconds", "max"), .type = "gauge", .help = "The longest wait."},
    {TIMES("run_time", "_seconds", "p50"), .label = MEDIAN, .type = "summary",
     .help = "Time spent running, since measuring began."},
    {TIMES("run_time", "_seconds", "p99"), .label = TAIL},
    {TIMES("run_time", "_seconds_sum", "total")},
    {TIMES("run_time", "_seconds_count", "count")},
    {TIMES("run_time", "_max_seconds", "max"), .type = "gauge", .help = "The longest run."},
    {COUNTER("busy_seconds", "timings.busy_time", "Time that workers spent in runs.")},
    {COUNTER("thread_seconds", "timings.thread_time", "Time that workers existed for.")},
    {GAUGE("utilisation_ratio", "timings.utilisation", "Busy time over thread time.")},
};

/* The format has no escape for a control character other than the newline. The rest are spelt out,
 * since the text may reach a terminal. */
static void write_label_value(crew_text *text, const char *utf8)
{
    for (const unsigned char *at = (const unsigned char *)utf8; *at; at++) {
        if (*at == '\n' || *at == '"' || *at == '\\')
            crew_text_print(text, "\\%c", *at == '\n' ? 'n' : *at);
        else if (*at < ' ' || *at == 0x7f)
            crew_text_print(text, "\\\\x%02x", *at);
        else if (at[0] == 0xc2 && at[1] < 0xa0)
            crew_text_print(text, "\\\\x%02x", *++at);
        else
            crew_text_add(text, (const char *)at, 1);
    }
}

/* Fills labels with the label of each pool, and is_shared with whether several pools have it. */
static void label_pools(crew_text *text, const json_t *pools, json_t *labels, json_t *is_shared)
{
    for (size_t i = 0; i < json_array_size(pools) && !text->failed; i++) {
        crew_text label = {0};
        crew_text_print(&label, "pool=\"");
        write_label_value(&label, crew_string_at(json_array_get(pools, i), "name"));
        crew_text_print(&label, "\"");
        text->failed = label.failed || json_array_append_new(labels, json_string(label.bytes)) ||
                       json_object_set_new(is_shared, label.bytes,
                                           json_boolean(json_object_get(is_shared, label.bytes)));
        crew_text_clear(&label);
    }
}

static void write_value(crew_text *text, const series *row, const json_t *pool)
{
    const json_t *value = crew_json_at(pool, row->path);
    if (row->equals)
        crew_text_print(text, "%d", strcmp(json_string_value(value), row->equals) == 0);
    else if (json_is_boolean(value))
        crew_text_print(text, "%d", json_is_true(value));
    else if (json_is_null(value))
        crew_text_print(text, "+Inf");
    else
        crew_text_add_json(text, value);
}

void crew_write_metrics(crew_text *text, const json_t *snapshot)
{
    const json_t *pools = json_object_get(snapshot, "pools");
    json_t *labels = json_array(), *is_shared = json_object();
    label_pools(text, pools, labels, is_shared);
    for (const series *row = catalogue; row < catalogue + CREW_COUNT_OF(catalogue); row++) {
        if (row->type)
            crew_text_print(text, "# HELP crew_%s %s\n# TYPE crew_%s %s\n", row->name, row->help,
                            row->name, row->type);
        for (size_t i = 0; i < json_array_size(labels); i++) {
            const json_t *pool = json_array_get(pools, i);
            const char *label = json_string_value(json_array_get(labels, i));
            crew_text_print(text, "crew_%s{%s", row->name, label);
            if (json_is_true(json_object_get(is_shared, label)))
                crew_text_print(text, ",id=\"%.0f\"", crew_number_at(pool, "id"));
            crew_text_print(text, "%s%s} ", row->label ? "," : "", row->label ? row->label : "");
            write_value(text, row, pool);
            crew_text_print(text, "\n");
        }
    }
    json_decref(labels);
    json_decref(is_shared);
}
