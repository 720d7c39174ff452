/* A loop counts in *blocks*, which are single indices unless it has a grain.
 *
 * The caller begins alone, and times its ranges. Once they show that the rest is worth sharing, it
 * deals that out evenly, a *share* for each slot, and offers a job. A piece takes a slot, works
 * through its share from the front, and then steals the back half of another. A thread tends to get
 * the same slot in every call, and so finds its data in its own cache.
 *
 * An in_order loop has only one share, which all the pieces take from.
 */
#include "parallel/loop.h"

#include "os/sized.h"
#include "os/spin.h"
#include "parallel/job.h"
#include "parallel/pace.h"

/* How long the rest of a loop must take for a helper to pay. */
static const crew_duration worth_sharing[] = {[CREW_HELP_IS_AWAKE] = 4 * CREW_MICROSECOND,
                                              [CREW_HELP_IS_ASLEEP] = CREW_WORTH_A_WAKE,
                                              [CREW_HELP_SHARES_THE_CPU] = 500 * CREW_MICROSECOND};

/* A range that takes less is mostly the look at the clock. */
#define TRIVIAL_RANGE (64 * CREW_NANOSECOND)

enum { BLOCKS_PER_LOOK = 4, TRIVIAL_GROWTH = 64 };

typedef struct loop_share {
    _Alignas(CREW_CACHE_LINE) crew_spinlock lock;
    atomic_bool is_taken; /* the slot of the same number */
    bool is_dear; /* under the lock: its blocks were given back, or stolen from some that were */
    atomic_size_t begin, end; /* under the lock; without it they are only a hint */
} loop_share;

typedef struct parallel_loop {
    crew_job job;
    const crew_parallel *options;
    unsigned width;
    crew_executor *executor;
    size_t blocks;
    size_t done_alone;
    crew_pace pace; /* the caller's, which every piece starts from */
    loop_share *shares;
    bool has_missed_help;
    bool is_whole; /* no thread has died in it */
} parallel_loop;

typedef struct block_range {
    size_t begin, end;
} block_range;

/* Moves a cut back to a round index, for aligned vectors and cache lines that one thread owns. */
static size_t round_cut(size_t begin, size_t cut)
{
    size_t length = cut - begin;
    return cut & ~(size_t)(length >= 256 ? 63 : length >= 32 ? 15 : 0);
}

/* The range to run next, from the front of `left`. A later block may wait for any that has been
 * handed out in order, so those go one by one, and none is held back or dropped by a stop. */
static block_range cut_range(const parallel_loop *loop, block_range left, size_t blocks)
{
    if (loop->options->in_order && loop->options->grain > 0)
        blocks = 1;
    if (blocks < left.end - left.begin)
        left.end = round_cut(left.begin, left.begin + blocks);
    return left;
}

/* Returns where it ended. Blocks are separate calls, so a range that began at `start` and has met
 * far dearer ones than it expected can end early. */
static size_t run_blocks(const parallel_loop *loop, block_range range, crew_duration start)
{
    const crew_parallel *options = loop->options;
    if (options->grain == 0) {
        options->body(options->arg, range.begin, range.end);
        return range.end;
    }
    uint32_t tick = crew_os_tick();
    do {
        size_t begin = range.begin * options->grain;
        options->body(options->arg, begin,
                      begin + crew_min(options->grain, options->count - begin));
        if (++range.begin % BLOCKS_PER_LOOK == 0 && crew_os_tick() != tick) {
            tick = crew_os_tick();
            if (crew_os_rough_now() - start > 2 * CREW_LONGEST_RANGE)
                return range.begin;
        }
    } while (range.begin < range.end && !crew_job_is_stopped(&loop->job));
    return range.end;
}

/* ---- Shares ---- */

static block_range read_share(const loop_share *share)
{
    return (block_range){crew_load(&share->begin, relaxed), crew_load(&share->end, relaxed)};
}

static bool has_blocks(const loop_share *share)
{
    block_range left = read_share(share);
    return left.begin < left.end;
}

static bool claim_range(const parallel_loop *loop, loop_share *share, const crew_pace *pace,
                        block_range *range)
{
    crew_spin_lock(&share->lock);
    block_range left = read_share(share);
    size_t ways = loop->options->in_order ? loop->width : 1;
    size_t fair = crew_max((left.end - left.begin) / ways, 1);
    *range = cut_range(loop, left, crew_pace_next(pace, fair));
    crew_store(&share->begin, range->end, relaxed);
    crew_spin_unlock(&share->lock);
    return range->begin < range->end;
}

/* Only the owner moves the front of a share. Pieces may have left for want of blocks. */
static void give_back_blocks(parallel_loop *loop, loop_share *own, size_t begin)
{
    crew_spin_lock(&own->lock);
    crew_store(&own->begin, begin, relaxed);
    own->is_dear = true;
    crew_spin_unlock(&own->lock);
    crew_job_restore_places(&loop->job, loop->width);
}

/* It holds both locks, so that the blocks are in one share or the other at every moment. */
static void steal_half(loop_share *own, loop_share *victim, crew_pace *pace)
{
    crew_spin_lock(&crew_min(own, victim)->lock);
    crew_spin_lock(&crew_max(own, victim)->lock);
    own->is_dear = victim->is_dear;
    if (own->is_dear)
        crew_pace_start_over(pace);
    block_range left = read_share(victim);
    size_t blocks = left.end - left.begin;
    size_t cut =
        blocks <= pace->fewest ? left.begin : round_cut(left.begin, left.begin + blocks / 2);
    crew_store(&own->begin, cut, relaxed);
    crew_store(&own->end, left.end, relaxed);
    crew_store(&victim->end, cut, relaxed);
    crew_spin_unlock(&victim->lock);
    crew_spin_unlock(&own->lock);
}

/* The first share that has blocks, going round from this one, or NULL. */
static loop_share *find_share(const parallel_loop *loop, unsigned first)
{
    unsigned count = loop->options->in_order ? 1 : loop->width;
    for (unsigned i = 0; i < count; i++)
        if (has_blocks(&loop->shares[(first + i) % count]))
            return &loop->shares[(first + i) % count];
    return NULL;
}

/* Each search starts somewhere else. Thieves that went round in one order would all queue up for
 * the same share, and split it into crumbs. */
static loop_share *find_victim(const parallel_loop *loop, uint32_t *random)
{
    *random = *random * 1664525 + 1013904223;
    return find_share(loop, (unsigned)((uint64_t)*random * loop->width >> 32));
}

/* There is one for each place, though it may be freed behind the search. */
static unsigned take_slot(const parallel_loop *loop, const crew_seat *seat)
{
    for (unsigned slot = (unsigned)(seat - seat->team->seats);; slot++) {
        slot %= loop->width;
        if (!crew_swap(&loop->shares[slot].is_taken, true, acquire))
            return slot;
    }
}

static void run_loop_piece(void *arg)
{
    parallel_loop *loop = arg;
    crew_piece *piece = crew_own_piece;
    piece->loop = &loop->job;
    piece->slot = take_slot(loop, piece->seat);
    atomic_bool *slot_is_taken = &loop->shares[piece->slot].is_taken;
    crew_happens_after(slot_is_taken);
    loop_share *own = &loop->shares[loop->options->in_order ? 0 : piece->slot];
    crew_pace pace = loop->pace;
    pace.start = crew_os_rough_now();
    bool yields = false;
    uint32_t random = piece->slot * UINT32_C(0x9e3779b9);
    while (!yields && !crew_job_is_stopped(&loop->job)) {
        loop_share *share = has_blocks(own) ? own : find_victim(loop, &random);
        if (!share)
            break;
        if (share != own)
            steal_half(own, share, &pace);
        block_range range;
        if (!claim_range(loop, own, &pace, &range))
            continue;
        size_t end = run_blocks(loop, range, pace.start);
        crew_pace_plan(&pace, end - range.begin, crew_pace_time(&pace, end - range.begin));
        if (end < range.end) {
            give_back_blocks(loop, own, end);
            crew_pace_start_over(&pace);
        }
        yields = crew_piece_must_yield(piece);
    }
    crew_happens_before(slot_is_taken);
    crew_store(slot_is_taken, false, release); /* pairs with take_slot */
    if (yields)
        crew_job_add_place(&loop->job);
    else
        crew_job_remove_places(&loop->job);
}

static void deal_shares(parallel_loop *loop)
{
    size_t begin = loop->done_alone;
    for (unsigned slot = 0; slot < loop->width; slot++) {
        unsigned ways = loop->options->in_order ? 1 : loop->width - slot;
        size_t end =
            ways == 1 ? loop->blocks : round_cut(begin, begin + (loop->blocks - begin) / ways);
        loop->shares[slot] = (loop_share){.begin = begin, .end = end};
        begin = end;
    }
}

/* A piece can miss blocks that move as it looks, and remove the place of a thief that then yields.
 * Only the owner, when all have returned, can be sure that nothing is left. */
static void run_loop_job(void *arg)
{
    parallel_loop *loop = arg;
    deal_shares(loop);
    do
        loop->is_whole = crew_job_run(&loop->job, loop->executor, loop->width - 1);
    while (loop->is_whole && find_share(loop, 0));
}

CREW_OUT_OF_LINE static void share_loop(parallel_loop *loop)
{
    loop_share on_stack[CREW_STACK_WIDTH];
    unsigned width = (unsigned)crew_min(loop->width, loop->blocks - loop->done_alone);
    loop_share *allocated =
        width > CREW_STACK_WIDTH ? crew_os_allocate_lines(width * sizeof(loop_share)) : NULL;
    loop->width = allocated ? width : crew_min(width, CREW_STACK_WIDTH);
    loop->shares = allocated ? allocated : on_stack;
    crew_os_guard_call(run_loop_job, loop, crew_os_free, allocated);
    if (allocated)
        crew_os_free(allocated);
    loop->shares = NULL;
}

/* ---- The caller alone ---- */

static bool is_worth_sharing(parallel_loop *loop, size_t noted)
{
    size_t left = loop->blocks - loop->done_alone;
    crew_duration forecast = crew_pace_forecast(&loop->pace, noted, left);
    if (forecast < worth_sharing[CREW_HELP_IS_AWAKE] || left == 1)
        return false;
    crew_help_cost cost = crew_cost_of_help(loop->executor);
    if (forecast >= worth_sharing[cost])
        return true;
    if (cost != CREW_HELP_IS_ASLEEP || loop->has_missed_help)
        return false;
    loop->has_missed_help = true;
    return crew_has_missed_enough_help(loop->executor, loop->pace.start, forecast);
}

/* Planning a range costs more than timing it, so a loop that is plainly short goes without. Returns
 * the size of the next range if so, or else 0. The cheapest blocks only move data, which a helper
 * would first have to fetch from this cache, so those count as short for twice as long. */
static size_t next_trivial_range(const parallel_loop *loop, size_t noted, crew_duration taken)
{
    size_t left = loop->blocks - loop->done_alone;
    if (taken < TRIVIAL_RANGE && loop->pace.taken < 2 * CREW_SHORTEST_RANGE)
        return crew_min(loop->done_alone, SIZE_MAX / TRIVIAL_GROWTH) * TRIVIAL_GROWTH;
    bool is_short =
        crew_pace_is_even(&loop->pace) && left <= UINT32_MAX &&
        (uint64_t)taken * left < (uint64_t)(2 * worth_sharing[CREW_HELP_IS_AWAKE]) * noted;
    return is_short ? crew_max(crew_scale_blocks(noted, 2 * CREW_SHORTEST_RANGE, taken),
                               loop->blocks / 3)
                    : 0;
}

static void run_loop_alone(void *arg)
{
    parallel_loop *loop = arg;
    if (loop->width == 1) {
        run_blocks(loop, (block_range){0, loop->done_alone = loop->blocks}, CREW_FOREVER);
        return;
    }
    loop->pace.start = crew_os_rough_now();
    for (size_t blocks = 1;;) {
        block_range range = {loop->done_alone, loop->blocks};
        /* One block says little of the rest, and even a trivial loop may turn dear half way. */
        size_t largest = loop->blocks / 16 + 1 + (range.begin > 1 ? loop->blocks / 2 : 0);
        range = cut_range(loop, range, crew_min(blocks, largest));
        loop->done_alone = range.end = run_blocks(loop, range, loop->pace.start);
        if (range.end == loop->blocks || crew_job_is_stopped(&loop->job))
            return;
        blocks = range.end - range.begin;
        crew_duration taken = crew_pace_time(&loop->pace, blocks);
        size_t trivial = next_trivial_range(loop, blocks, taken);
        if (trivial > 0) {
            blocks = trivial;
            continue;
        }
        crew_pace_plan(&loop->pace, blocks, taken);
        if (is_worth_sharing(loop, blocks))
            return;
        blocks = crew_max(crew_pace_next(&loop->pace, loop->blocks - range.end), range.end / 4);
    }
}

static size_t count_blocks(const crew_parallel *options)
{
    return options->grain <= 1 ? options->count : (options->count - 1) / options->grain + 1;
}

crew_status crew_run_loop(crew_executor *executor, const crew_parallel *options,
                          bool shares_at_once)
{
    crew_assert(options->count > 0 && options->width > 0);
    parallel_loop loop;
    loop.job.run = run_loop_piece;
    loop.job.arg = &loop;
    atomic_init(&loop.job.state, 0);
    loop.options = options;
    loop.width = options->width;
    loop.executor = executor;
    loop.blocks = count_blocks(options);
    loop.done_alone = 0;
    crew_pace_init(&loop.pace, loop.blocks, options->width);
    loop.has_missed_help = false;
    loop.is_whole = true;
    if (loop.blocks == 1)
        loop.width = 1;
    if (!shares_at_once || loop.width == 1) {
        crew_piece piece = crew_inner_piece();
        piece.loop = &loop.job;
        piece.slot = 0;
        crew_call_as_piece(&piece, run_loop_alone, &loop);
    }
    if (loop.done_alone < loop.blocks && !crew_job_is_stopped(&loop.job))
        share_loop(&loop);
    return loop.is_whole && !crew_job_is_stopped(&loop.job) ? CREW_OK : CREW_INTERRUPTED;
}

/* ---- The public calls ---- */

static crew_status check_and_run_loop(crew_executor *executor, crew_parallel *options)
{
    crew_status status =
        options->body ? crew_resolve(executor, CREW_MAY_SUBMIT, &executor) : CREW_INVALID;
    if (status != CREW_OK || options->count == 0)
        return status;
    unsigned width = crew_width_of(executor);
    if (options->width == 0 || options->width > width)
        options->width = width;
    return crew_run_loop(executor, options,
                         crew_has_few_blocks(count_blocks(options), options->width));
}

crew_status crew_parallel_run_sized(crew_executor *executor, const crew_parallel *loop, size_t size)
{
    crew_parallel ours;
    if (!loop || !crew_import_sized(&ours, sizeof ours, loop, size))
        return CREW_INVALID;
    return check_and_run_loop(executor, &ours);
}

crew_status crew_parallel_for(crew_executor *executor, size_t count, crew_range_fn *body, void *arg)
{
    return check_and_run_loop(executor, &(crew_parallel){.count = count, .body = body, .arg = arg});
}

unsigned crew_parallel_slot(void)
{
    const crew_piece *piece = crew_current_piece();
    return piece ? piece->slot : 0;
}

void crew_parallel_stop(void)
{
    const crew_piece *piece = crew_current_piece();
    if (piece && piece->loop)
        crew_job_stop(piece->loop);
}
