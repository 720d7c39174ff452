/* Submitting an array of tasks. */
#include <crew/bulk.h>

#include "pool/runner.h"
#include "pool/submit.h"

/* Bounds how long a runner waits for the shard's lock. */
enum { MOST_PUSHES_PER_LOCK = 256 };

/* Pushes leading tasks that fit in a slot, while there is credit. Returns how many. They are
 * sorted out before the lock is taken, or runners would never find it free. */
static size_t push_bare_tasks(crew_engine *engine, const crew_task *tasks, size_t count)
{
    crew_slot slots[MOST_PUSHES_PER_LOCK];
    size_t bare = 0;
    for (; bare < crew_min(count, MOST_PUSHES_PER_LOCK) && crew_task_is_bare(&tasks[bare]) &&
           tasks[bare].priority == CREW_PRIORITY_NORMAL;
         bare++)
        slots[bare] = (crew_slot){tasks[bare].run, tasks[bare].arg};
    crew_shard *shard = crew_own_shard(engine);
    crew_lock(&shard->lock);
    size_t credit = crew_load(&shard->credit, relaxed);
    size_t pushed = crew_fifo_push_many(&shard->fifo, slots, crew_min(bare, credit));
    bool must_summon = pushed > 0 && crew_spend_credit(engine, shard, pushed, CREW_WITHIN_BOUND);
    crew_unlock(&shard->lock);
    if (must_summon)
        crew_summon_and_release(engine);
    return pushed;
}

crew_status crew_submit_batch_sized(crew_executor *executor, const crew_task *tasks, size_t size,
                                    size_t count, crew_future **futures, size_t *accepted)
{
    crew_status status = tasks || count == 0 ? crew_check_handle(executor, 0) : CREW_INVALID;
    bool may_push_many = status == CREW_OK && (executor->rights & CREW_MAY_SUBMIT) && !futures &&
                         size == sizeof *tasks && !(crew_flags(executor->engine) & CREW_MEASURING);
    size_t done = 0;
    while (status == CREW_OK && done < count) {
        const crew_task *task = (const void *)((const char *)tasks + done * size);
        size_t pushed = may_push_many && crew_task_is_bare(task)
                            ? push_bare_tasks(executor->engine, task, count - done)
                            : 0;
        if (pushed == 0) {
            status = crew_submit_sized(executor, task, size, futures ? &futures[done] : NULL);
            pushed = status == CREW_OK;
        }
        done += pushed;
    }
    for (size_t i = done; futures && i < count; i++)
        futures[i] = NULL;
    if (accepted)
        *accepted = done;
    return status;
}
