/* A random program, and the record of one run of it.
 *
 * A program has executors and scripts. A script is what one submitter does, be that an outside
 * thread or a task: a list of steps, each of which submits some jobs and may then wait for them.
 */
#ifndef CREW_TESTS_PROGRAM_H
#define CREW_TESTS_PROGRAM_H

#include "support/sync.h"

enum { MAX_EXECUTORS = 10, MAX_OUTSIDERS = 3, MAX_SCRIPTS = 24, MAX_STEPS = 6, MAX_JOBS = 2000 };
enum { MAX_BULK = 8, MAX_FAILURES = 2, NONE = -1 };

/* No turn goes on after a task during which this much time has passed. */
#define LONGEST_TURN (10 * MS)

/* A sanitizer takes much of a small stack for itself. */
#define STACK_SIZE ((size_t)(SANITIZED ? 2048 : 256) * 1024)

/* Each pool is followed by its lanes, and each lane comes after its parent. */
typedef struct executor_plan {
    int parent;           /* NONE for a pool */
    int pool;             /* whose threads it uses */
    int top;              /* the outermost lane around it, or itself */
    unsigned limit;       /* for a pool, its threads */
    size_t capacity;      /* of a pool */
    unsigned parallelism; /* of a pool */
    bool captures;        /* of a pool: it has the capture and release hooks */
    bool is_destroyed_later;
} executor_plan;

typedef enum job_kind {
    TINY,     /* takes no time */
    LONG,     /* takes longer than a turn */
    BLOCKING, /* waits on a latch until the job `earlier` has run */
    LINK,     /* waits for the future of the job `earlier` */
    PARENT    /* performs the script `body` */
} job_kind;

typedef struct job {
    job_kind kind;
    int script; /* its submitter */
    int executor;
    crew_priority priority;
    int follows; /* the job whose continuation it is, or NONE */
    int earlier, body;
    crew_duration duration;
    bool posted;   /* it has no done */
    bool optional; /* a deadline or crew_invoke_any may cancel it, or the call never submit it */
    bool follows_through_join;
    unsigned failures; /* runs that fail at once and back off, before the one that is recorded */
} job;

typedef enum submit_kind { ONE_BY_ONE, BATCH, INVOKE_ALL, INVOKE_EACH, INVOKE_ANY } submit_kind;

/* A wait for a future or for idleness is on that of the last job, or on its executor. */
typedef enum wait_kind { NO_WAIT, FOR_FUTURE, FOR_GROUP, FOR_IDLE } wait_kind;

typedef struct step {
    crew_duration pause; /* comes first */
    int first, count;    /* its jobs */
    submit_kind submit;
    crew_duration timeout; /* of a crew_invoke call */
    wait_kind wait;
    bool waits_through_join;
    crew_group_config scope;
} step;

typedef struct script {
    int executor; /* where it runs, or NONE for an outside thread */
    int generation;
    int step_count;
    step steps[MAX_STEPS];
} script;

typedef struct program {
    bool deep; /* it has chains of waits too long for a stack, so pools may add stand-in threads */
    bool drains_first; /* it waits for all executors to be idle before it destroys them */
    int executor_count, outsider_count, script_count, job_count;
    executor_plan executors[MAX_EXECUTORS];
    int destroy_order[MAX_EXECUTORS];
    script scripts[MAX_SCRIPTS]; /* those of outside threads first */
    job jobs[MAX_JOBS];          /* each script's jobs are together, in the order submitted */
} program;

/* A moment, both on the virtual clock and in the order of all events. Events count from 1. */
typedef struct moment {
    crew_duration time;
    unsigned event;
} moment;

typedef struct record {
    /* Written by the submitter, around the call. It cannot tell when a bulk call accepted a job. */
    moment offered, accepted;

    /* Written by the run. */
    moment started, returned;
    unsigned previous_return;       /* the event at which its thread last returned from a job */
    int helper;                     /* the job that was waiting on that thread, or NONE */
    unsigned inside[MAX_EXECUTORS]; /* the threads in each executor around it, as it started */
    latch runs, returns;
    unsigned failures;
    crew_duration failed_at[MAX_FAILURES];

    /* Written by done. */
    crew_ending ending;
    latch ends;
} record;

/* Makes a program that crew's promises oblige to finish. */
void generate(program *made, uint64_t seed);
void add_service_features(program *made, uint64_t seed);

/* Runs it to the end, and fills in a record for each job. */
void interpret(const program *given, record *results);

void check(const program *given, const record *results);

#endif
