/* Groups and the parallel calls. */
#include "common.hpp"

namespace
{

/* Has a job run for each of two indices at once, the first on the caller. */
void run_pair(crew::executor on, const job &first, const job &second)
{
    crew::fork_join(on, first, second);
}

/* A sum that is not trivially copyable, with a token to count the copies by. */
struct text {
    text() = default;
    text(text &&) = default;
    text &operator=(text &&) = default;

    text(const text &other) : letters(other.letters)
    {
    }

    std::string letters;
    token held;
};

/* Spells the alphabet over and over. It runs the job at one index, or at each merge if none is. */
std::string spell(crew::executor on, std::size_t count, std::size_t at, const job &extra)
{
    const auto fold = [&](text total, std::size_t index) {
        if (index == at)
            extra();
        total.letters += static_cast<char>('a' + index % 26);
        return total;
    };
    const auto merge = [&](text left, const text &right) {
        if (at >= count)
            extra();
        left.letters += right.letters;
        return left;
    };
    return crew::parallel_reduce(on, count, text{}, fold, merge).letters;
}

} // namespace

/* ---- Groups ---- */

TEST(a_group_waits_for_its_members_on_leaving_the_scope)
{
    const audit checked;
    crew::pool pool{2};
    {
        crew::group scope;
        scope.post(pool, [&] {
            sleep_for(1s);
            scope.post(pool, job{1, 2s});
        });
        expect(scope.submit(pool, job{2}).get() == 2 && !scope.wait_for(1ms));
    }
    expect_time(elapsed(), 3 * SECOND);
    expect(token::alive == 0 && pool.stats().succeeded == 3);
}

TEST(an_exception_that_leaves_the_scope_cancels_the_members)
{
    const audit checked;
    crew::pool pool{1};
    const auto leave = [&] {
        crew::group scope;
        scope.post(pool, job{1, 9s});
        scope.post(pool, job{1, 9s});
        advance(SECOND);
        throw oops{1};
    };
    expect_oops(leave(), 1);
    expect_time(elapsed(), SECOND);
    expect(token::alive == 0 && pool.stats().cancelled == 2);
}

TEST(wait_rethrows_the_first_exception_of_a_member)
{
    const audit checked;
    crew::pool pool{3};
    crew::group scope;
    scope.post(pool, job{-1, 2s});
    crew::future<int> first = scope.submit(pool, job{-2, 1s});
    scope.post(pool, job{3, 3s});
    expect_oops(scope.wait(), 2);
    expect_time(elapsed(), 3 * SECOND);
    expect_oops(scope.wait_for(0s), 2);
    expect_oops(first.get(), 2);
}

TEST(a_group_reports_its_first_exception_unless_somebody_received_it)
{
    const audit checked{1};
    crew::pool pool{1};
    crew::group ignored;
    ignored.post(pool, job{-1});
    ignored.post(pool, job{-2});
    crew::group heard;
    expect_oops(heard.submit(pool, job{-4}).get(), 4);
}

TEST(a_scope_stops_at_its_first_failure_or_its_deadline)
{
    const audit checked;
    crew::pool pool{2};
    crew_group_config config{};
    config.time_limit = crew::duration{5s};
    config.stop_on_failure = true;
    crew::group failing{config};
    failing.post(pool, job{1, 9s});
    failing.post(pool, job{-2, 1s});
    expect_oops(failing.wait(), 2);
    expect_time(elapsed(), SECOND);

    crew::group late{config};
    late.post(pool, job{1, 9s});
    expect_no_result(late.wait(), CREW_TASK_CANCELLED);
    expect_time(elapsed(), 6 * SECOND);
}

/* Two pools of one thread wait for each other, so the scope is run on top of `beneath`. */
TEST(a_scope_outlasts_a_member_whose_wait_fails_in_a_knot)
{
    const audit checked;
    crew::pool first{1}, second{1}, third{1};
    crew::group beneath;
    crew::future<void> scoped, way_out;
    first.pause();
    second.pause();
    beneath.post(first, [&] { sleep_for(1s), way_out.get(); });
    crew::future<void> last = second.submit([&] { sleep_for(1s), scoped.get(); });
    scoped = first.submit([&] {
        bool has_ended = false;
        {
            crew::group scope;
            scope.post(third, [&] {
                expect_error(beneath.wait(), CREW_DEADLOCK, "wait for itself");
                sleep_for(1s);
                has_ended = true;
            });
        }
        expect(has_ended);
    });
    way_out = second.submit([] {});
    first.resume();
    second.resume();
    last.get();
    beneath.wait(); /* its member uses way_out */
}

TEST(a_member_may_destroy_its_group)
{
    const audit checked{1};
    crew::pool pool{1};
    auto shared = std::make_shared<crew::group>();
    pool.pause();
    shared->post(pool, [shared] {});
    shared->post(pool, job{-1});
    shared.reset();
    pool.resume();
}

TEST(a_member_may_end_the_thread_that_is_leaving_the_scope)
{
    needs_unwinding();
    const audit checked;
    crew::pool pool{1};
    const auto owner = [&] { crew::group{}.post(pool, job{0}); };
    expect_no_result(pool.submit(owner).get(), CREW_TASK_DIED);
}

/* ---- Loops ---- */

REAL_TIME_TEST(loops_cover_each_index_once)
{
    crew::pool pool{4};
    std::vector<int> visits(100000);
    crew::parallel_for(pool, visits.size(), [&](auto index) { visits[index]++; });
    crew_parallel blocks{};
    blocks.grain = 1000;
    const auto visit_block = [&](std::size_t begin, std::size_t end) {
        expect(end - begin == 1000);
        while (begin < end)
            visits[begin++]++;
    };
    crew::parallel_for(pool, visits.size(), visit_block, blocks);
    crew::parallel_for(pool, 0, visit_block);
    expect(visits == std::vector<int>(visits.size(), 2));
}

TEST(an_exception_stops_a_loop_and_reaches_the_caller_after_the_running_ranges)
{
    crew::pool pool{2};
    std::atomic<int> started{0};
    std::atomic<int> running{0};
    const auto body = [&](std::size_t /*index*/) {
        started++;
        if (!on_main_thread())
            advance(MS), throw oops{1};
        running++;
        advance(SECOND);
        running--;
    };
    expect_oops(crew::parallel_for(pool, 1000, body), 1);
    expect_range(started, 2, 10);
    expect(running == 0);
}

REAL_TIME_TEST(exceptions_from_many_threads_pass_through_nested_calls)
{
    crew::pool pool{4};
    const auto outer = [&](std::size_t /*index*/) {
        crew::parallel_for(pool, 4, [&](std::size_t) { run_pair(pool, job{1}, job{-2}); });
    };
    for (int round = 0; round < 100; round++)
        expect_oops(crew::parallel_for(pool, 4, outer), 2);
}

TEST(an_exception_that_is_caught_does_not_stop_the_outer_loop)
{
    crew::pool pool{1};
    int finished = 0;
    crew_parallel one_by_one{};
    one_by_one.grain = 1;
    const auto body = [&](std::size_t /*index*/) {
        expect_oops(spell(pool, 100, 50, job{-1}), 1);
        expect_oops(spell(pool, 100, 100, job{-2}), 2);
        expect_oops(run_pair(pool, job{-3}, job{1}), 3);
        finished++;
    };
    crew::parallel_for(pool, 3, body, one_by_one);
    expect(finished == 3);
}

TEST(a_call_that_is_left_unfinished_or_refused_throws)
{
    crew::pool pool{2};
    const auto stop = [](std::size_t /*index*/) { crew_parallel_stop(); };
    expect_error(crew::parallel_for(pool, 1000, stop), CREW_INTERRUPTED, "stopped");
    expect_error(crew::parallel_for(nullptr, 1000, stop), CREW_INVALID, "invalid");
    expect_error(run_pair(pool, job{1, 1s}, job{0}), CREW_INTERRUPTED, "ended its thread");
}

/* ---- Reductions and forks ---- */

REAL_TIME_TEST(a_sum_has_the_same_bits_on_any_number_of_threads)
{
    const auto sum = [](unsigned threads, std::size_t count) {
        const auto fold = [](double total, std::size_t index) { return total + 1.0 / (1 + index); };
        return crew::parallel_reduce(crew::pool{threads}, count, 0.0, fold, std::plus<>{});
    };
    expect(sum(1, 1 << 20) == sum(4, 1 << 20));
    expect_range(1000 * sum(4, 1 << 20), 14440, 14440);
    expect(sum(4, 0) == 0);
}

REAL_TIME_TEST(accumulators_may_be_objects_and_are_merged_in_order)
{
    const audit checked;
    crew::pool pool{4};
    const std::string spelt = spell(pool, 1 << 20, 0, job{1});
    expect(spelt.size() == 1 << 20);
    for (std::size_t index = 0; index < spelt.size(); index++)
        expect(spelt[index] == static_cast<char>('a' + index % 26));
    expect(spell(pool, 0, 0, job{-1}).empty());
    expect_oops(spell(pool, 1 << 20, 1 << 19, job{-1}), 1);
}

TEST(a_fork_waits_for_both_sides_and_rethrows_the_first_exception)
{
    crew::pool pool{2};
    expect_oops(run_pair(pool, job{-1, 2s}, job{-2, 1s}), 2);
    expect_time(elapsed(), 2 * SECOND);
    expect_oops(run_pair(pool, job{-1, 1s}, job{2, 2s}), 1);
    expect_time(elapsed(), 4 * SECOND);
    expect_oops(run_pair(crew::pool{1}, job{-1}, job{2, 9s}), 1);
    expect_time(elapsed(), 4 * SECOND);
}

TEST(the_caller_of_a_parallel_call_may_end_its_thread)
{
    needs_unwinding();
    const audit checked;
    crew::pool pool{2};
    on_own_thread([&] { run_pair(pool, job{0, 1s}, job{-1, 2s}); });
    expect_time(elapsed(), 2 * SECOND);
    on_own_thread([&] { spell(pool, 100, 50, job{0}); });
}

/* ---- Deaths, whether or not the system runs a dying thread's destructors ---- */

/* The last member ends the thread of the owner, which is the only one that can run it. */
static void add_a_fatal_member(crew::group &scope, crew::executor own, crew::executor other,
                               std::atomic<bool> &has_finished)
{
    scope.post(other, small_job{-1});
    scope.post(other, [&] {
        crew_sleep(9 * SECOND); /* glibc's unwinding may cancel it */
        has_finished = true;
    });
    sleep_for(1s);
    scope.post(own, small_job{0});
}

TEST(a_groups_destructor_still_waits_when_a_member_ends_its_thread)
{
    const audit checked{1};
    std::atomic<bool> has_finished{false};
    crew::pool pool{1};
    crew::pool other{1};
    const auto own = [&] {
        crew::group scope;
        add_a_fatal_member(scope, pool, other, has_finished);
    };
    expect_no_result(pool.submit(own).get(), CREW_TASK_DIED);
    expect(has_finished && unhandled == 1);
}

TEST(a_groups_wait_goes_on_when_a_member_ends_its_thread)
{
    const audit checked{1};
    std::atomic<bool> has_finished{false};
    crew::pool pool{1};
    crew::pool other{1};
    std::unique_ptr<crew::group> scope; /* so that the test frees it if nothing is unwound */
    const auto own = [&] {
        const auto destroy = [](auto *held) { held->reset(); };
        const std::unique_ptr<decltype(scope), decltype(destroy)> local(&scope, destroy);
        scope = std::make_unique<crew::group>();
        add_a_fatal_member(*scope, pool, other, has_finished);
        scope->wait();
    };
    expect_no_result(pool.submit(own).get(), CREW_TASK_DIED);
    expect(has_finished && unhandled == 1);
}

TEST(a_reduction_frees_its_accumulators_when_its_caller_dies)
{
    const auto shared = std::make_shared<int>();
    using holder = std::shared_ptr<int>;
    crew::pool pool{1};
    const auto fold = [](holder &&total, std::size_t index) {
        if (index == 999) {
            total.reset(); /* the running piece's own is a local */
            end_thread(nullptr);
        }
        return std::move(total);
    };
    const auto merge = [](holder left, const holder &) { return left; };
    const auto reduce = [&] { return crew::parallel_reduce(pool, 1000, shared, fold, merge); };
    expect_no_result(pool.submit(reduce).get(), CREW_TASK_DIED);
    expect(shared.use_count() == 1);
}

TEST(a_fork_frees_its_exception_when_its_caller_dies)
{
    const audit checked;
    crew::pool pool{2};
    on_own_thread([&] {
        crew::fork_join(pool, small_job{0, 1}, [] { throw std::make_shared<token>(); });
    });
}

TEST(a_guarded_call_needs_both_functions)
{
    crew_run_fn *const never = [](void *) { fail_at(HERE, "it was called"); };
    expect(crew_call_guarded(never, nullptr, nullptr) == CREW_INVALID);
    expect(crew_call_guarded(nullptr, never, nullptr) == CREW_INVALID);
}
