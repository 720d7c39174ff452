/* A reduction is a loop that folds into *cells*, which the caller then merges from left to right.
 *
 * With any_order there is a cell for each slot. Otherwise the indices are cut into *leaves*, by
 * their count alone, and each leaf has a cell. If there is no room for so many, the leaves go a
 * batch at a time. Either way each is merged into the total of those before it, so the result does
 * not depend on the threads, the timing or the memory.
 */
#include "os/guard.h"
#include "os/sized.h"
#include "parallel/loop.h"

enum {
    FEWEST_LEAVES = 32,
    MOST_LEAVES = 1024,
    CELL_ALIGNMENT = 64,
    STACK_CELL_BYTES = 2 * (1024 + CELL_ALIGNMENT), /* the header promises two cells of 1 KiB */
    AMPLE_CELL_BYTES = 1 << 20, /* cells take more only to have a few for each thread */
    AMPLE_CELLS_PER_THREAD = 4
};

/* Counts that are worth a helper, awake or asleep, however cheap their indices are. */
enum { WORTH_SHARING_AT = 1 << 16, WORTH_WAKING_FOR = 1 << 20 };

typedef struct running_reduction {
    crew_reduction options;
    crew_executor *executor;
    unsigned width;
    void *result;      /* it holds the identity until the end */
    size_t leaves;     /* in all */
    size_t first_leaf; /* of this batch */

    /* Each cell is an accumulator, and then a byte that says whether it is in use. The first
     * becomes the total. */
    unsigned char *cells;
    size_t cell_count, stride;
    crew_status status;
} running_reduction;

/* About an eighth of the square root, so that both the leaves and their number grow. */
static size_t count_leaves(size_t count)
{
    size_t leaves = FEWEST_LEAVES;
    while (leaves < MOST_LEAVES && 256 * leaves * leaves <= count)
        leaves *= 2;
    return crew_min(leaves, count);
}

static unsigned char *cell_at(const running_reduction *reduction, size_t index)
{
    return reduction->cells + index * reduction->stride;
}

static void fold_into_cell(const running_reduction *reduction, size_t index, size_t begin,
                           size_t end)
{
    const crew_reduction *options = &reduction->options;
    unsigned char *cell = cell_at(reduction, index);
    if (!cell[options->size]) {
        memcpy(cell, reduction->result, options->size);
        cell[options->size] = true;
    }
    options->fold(options->arg, begin, end, cell);
}

static void fold_by_slot(void *reduction, size_t begin, size_t end)
{
    fold_into_cell(reduction, crew_parallel_slot(), begin, end);
}

/* The first leaves have one index more than the rest. */
static void fold_leaf(void *arg, size_t index, size_t next_index)
{
    const running_reduction *reduction = arg;
    size_t length = reduction->options.count / reduction->leaves;
    size_t longer = reduction->options.count % reduction->leaves;
    size_t leaf = reduction->first_leaf + index;
    size_t begin = leaf * length + crew_min(leaf, longer);
    size_t cell = reduction->first_leaf == 0 ? index : next_index;
    fold_into_cell(reduction, cell, begin, begin + length + (leaf < longer));
}

/* Leaves all but the first unused. */
static void merge_cells(const running_reduction *reduction)
{
    const crew_reduction *options = &reduction->options;
    unsigned char *total = reduction->cells;
    for (size_t i = 1; i < reduction->cell_count; i++) {
        unsigned char *cell = cell_at(reduction, i);
        if (cell[options->size] && total[options->size])
            options->merge(options->arg, total, cell);
        else if (cell[options->size])
            memcpy(total, cell, options->size + 1);
        cell[options->size] = false;
    }
}

static void reduce_by_slot(running_reduction *reduction)
{
    size_t count = reduction->options.count;
    crew_parallel loop = {count, fold_by_slot, reduction, .width = (unsigned)reduction->cell_count};
    reduction->status =
        crew_run_loop(reduction->executor, &loop, crew_has_few_blocks(count, loop.width));
    merge_cells(reduction);
}

/* Timing a leaf first would delay a long reduction by a whole leaf. */
static void reduce_by_leaf(running_reduction *reduction)
{
    size_t count = reduction->options.count;
    size_t long_count = crew_cost_of_help(reduction->executor) == CREW_HELP_IS_AWAKE
                            ? WORTH_SHARING_AT
                            : WORTH_WAKING_FOR;
    bool shares_at_once = crew_has_few_blocks(count, reduction->width) || count >= long_count;
    while (reduction->first_leaf < reduction->leaves && reduction->status == CREW_OK) {
        size_t free_cells = reduction->cell_count - (reduction->first_leaf > 0);
        size_t batch = crew_min(free_cells, reduction->leaves - reduction->first_leaf);
        crew_parallel loop = {batch, fold_leaf, reduction, .grain = 1, .width = reduction->width};
        reduction->status = crew_run_loop(reduction->executor, &loop, shares_at_once);
        merge_cells(reduction);
        reduction->first_leaf += batch;
    }
}

static void reduce_in_cells(void *arg)
{
    running_reduction *reduction = arg;
    size_t size = reduction->options.size;
    for (size_t i = 0; i < reduction->cell_count; i++)
        cell_at(reduction, i)[size] = false;
    (reduction->options.any_order ? reduce_by_slot : reduce_by_leaf)(reduction);
    if (reduction->cells[size])
        memcpy(reduction->result, reduction->cells, size);
}

static void fold_into_result(void *arg, size_t begin, size_t end)
{
    const running_reduction *reduction = arg;
    reduction->options.fold(reduction->options.arg, begin, end, reduction->result);
}

static size_t count_wanted_cells(const running_reduction *reduction)
{
    if (reduction->options.any_order)
        return reduction->width;
    size_t ample = crew_max(AMPLE_CELL_BYTES / reduction->stride,
                            (size_t)AMPLE_CELLS_PER_THREAD * reduction->width);
    return crew_min(reduction->leaves, ample);
}

static crew_status run_reduction(running_reduction *reduction)
{
    _Alignas(CELL_ALIGNMENT) unsigned char on_stack[STACK_CELL_BYTES];
    size_t wanted = count_wanted_cells(reduction);
    size_t fitting = sizeof on_stack / reduction->stride;
    void *allocated = wanted > fitting && wanted <= SIZE_MAX / 2 / reduction->stride
                          ? crew_os_allocate_lines(wanted * reduction->stride)
                          : NULL;
    reduction->cells = allocated ? allocated : on_stack;
    reduction->cell_count = allocated ? wanted : crew_min(wanted, fitting);
    if (reduction->cell_count >= crew_min(wanted, 2)) {
        crew_os_guard_call(reduce_in_cells, reduction, crew_os_free, allocated);
        crew_os_free(allocated);
    } else if (reduction->options.any_order) {
        crew_parallel loop = {reduction->options.count, fold_into_result, reduction, .width = 1};
        reduction->status = crew_run_loop(reduction->executor, &loop, false);
    } else {
        reduction->status = CREW_NO_MEMORY;
    }
    reduction->cells = NULL;
    return reduction->status;
}

crew_status crew_parallel_reduce_sized(crew_executor *executor, const crew_reduction *reduction,
                                       size_t size, void *result)
{
    running_reduction ours = {.result = result};
    const crew_reduction *options = &ours.options;
    if (!reduction || !result ||
        !crew_import_sized(&ours.options, sizeof ours.options, reduction, size) || !options->fold ||
        !options->merge || options->size == 0 || options->size > SIZE_MAX / 2)
        return CREW_INVALID;
    crew_status status = crew_resolve(executor, CREW_MAY_SUBMIT, &ours.executor);
    if (status != CREW_OK || options->count == 0)
        return status;
    ours.width = crew_width_of(ours.executor);
    ours.leaves = count_leaves(options->count);
    ours.stride = (options->size / CELL_ALIGNMENT + 1) * CELL_ALIGNMENT;
    return run_reduction(&ours);
}
