/* Time, statuses, bad input, and a struct from a newer header. */
#include "support/fixture.h"

TEST(durations_multiply_and_saturate)
{
    assert_int_equal(crew_duration_of(-3, CREW_MINUTE), -180 * SECOND);
    assert_int_equal(crew_duration_of(0, CREW_FOREVER), 0);
    assert_int_equal(crew_duration_of(106751, CREW_DAY), 106751 * CREW_DAY);
    assert_int_equal(crew_duration_of(106752, CREW_DAY), CREW_FOREVER);
    assert_int_equal(crew_duration_of(-106752, CREW_DAY), INT64_MIN);
    assert_int_equal(crew_duration_of(106752, -CREW_DAY), INT64_MIN);
    assert_int_equal(crew_duration_of(INT64_MIN, -1), CREW_FOREVER);
}

REAL_TIME_TEST(sleep_outside_a_task_lasts_its_time_on_the_real_clock)
{
    crew_duration before = crew_now();
    expect_ok(crew_sleep(5 * MS));
    assert_true(crew_now() - before >= 5 * MS);
    expect_ok(crew_sleep(0));
    expect_ok(crew_sleep(INT64_MIN));
}

TEST(every_status_has_its_own_text)
{
#define EXPECT_TEXT(name, text) assert_string_equal(crew_strerror(name), text);
    CREW_STATUSES(EXPECT_TEXT)
    assert_non_null(crew_strerror((crew_status)-1));
    assert_string_not_equal(crew_strerror((crew_status)CREW_TASK_SUCCEEDED), "success");
}

TEST(the_library_reports_the_version_of_its_header)
{
    assert_int_equal(crew_version(), CREW_VERSION);
}

TEST(calls_for_tasks_do_nothing_outside_one)
{
    static latch woken;
    crew_set_result(&woken);
    crew_on_cancel(count_up, &woken);
    crew_stop_repeating();
    assert_false(crew_cancelled());
    assert_null(crew_thread_state());
    assert_int_equal(woken, 0);
}

TEST(a_null_executor_is_invalid)
{
    crew_config config = crew_single();
    crew_stats stats;
    expect_status(crew_create(&config, NULL), CREW_INVALID);
    expect_status(crew_post(NULL, do_nothing, NULL), CREW_INVALID);
    expect_status(crew_submit(NULL, TASK(.run = do_nothing), NULL), CREW_INVALID);
    expect_status(crew_try_submit(NULL, TASK(.run = do_nothing), 0, NULL), CREW_INVALID);
    expect_status(crew_wait_idle(NULL, 0), CREW_INVALID);
    expect_status(crew_await_termination(NULL, 0), CREW_INVALID);
    expect_status(crew_get_stats(NULL, &stats), CREW_INVALID);
    expect_status(crew_get_config(NULL, &config), CREW_INVALID);
    expect_status(crew_configure(NULL, &config), CREW_INVALID);
    crew_status (*const calls[])(crew_executor *) = {crew_shutdown, crew_shutdown_now, crew_destroy,
                                                     crew_prestart, crew_pause,        crew_resume};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        expect_status(calls[i](NULL), CREW_INVALID);
}

TEST(other_null_arguments_are_invalid_or_ignored)
{
    crew_schedule schedule;
    open_pool(crew_single());
    expect_status(crew_post(pool, NULL, NULL), CREW_INVALID);
    expect_status(crew_submit(pool, NULL, NULL), CREW_INVALID);
    expect_status(crew_get_stats(pool, NULL), CREW_INVALID);
    expect_status(crew_get_config(pool, NULL), CREW_INVALID);
    expect_status(crew_configure(pool, NULL), CREW_INVALID);
    expect_status(crew_future_wait(NULL, 0, NULL), CREW_INVALID);
    expect_status(crew_future_get_schedule(NULL, &schedule), CREW_INVALID);
    expect_status(crew_future_get_schedule(start(pool, TASK(.run = do_nothing)), NULL),
                  CREW_INVALID);
    expect_status(crew_group_create(NULL), CREW_INVALID);
    expect_status(crew_group_wait(NULL, 0, NULL), CREW_INVALID);
    assert_false(crew_future_cancel(NULL));
    assert_false(crew_future_reschedule(NULL, 0));
    crew_future_release(NULL);
    crew_group_cancel(NULL);
    crew_group_release(NULL);
    close_pool();
}

TEST(an_impossible_task_is_invalid_and_not_counted)
{
    probe task = {0};
    const crew_task *impossible[] = {
        TASK(.done = probe_done, .arg = &task),
        PROBE(&task, .run = do_nothing),
        PROBE(&task, .priority = (crew_priority)2),
        PROBE(&task, .priority = (crew_priority)-2),
        PROBE(&task, .period = -1),
        PROBE(&task, .time_limit = -1),
        PROBE(&task, .start_within = -1),
        PROBE(&task, .period = SECOND, .repeat = (crew_repeat)3),
    };
    open_pool(crew_single());
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        crew_future *future = (crew_future *)&task;
        expect_status(crew_submit(pool, impossible[i], &future), CREW_INVALID);
        assert_null(future);
    }
    assert_int_equal(stats_of(pool).accepted + stats_of(pool).rejected, 0);
    close_pool();
    expect_untouched(&task);
}

TEST(a_task_from_a_newer_header_works_only_if_its_new_fields_are_zero)
{
    probe task = {0};
    struct {
        crew_task known;
        uint64_t added;
    } newer = {.known = *PROBE(&task)};
    open_pool(crew_single());
    expect_ok(crew_submit_sized(pool, &newer.known, sizeof newer, NULL));
    newer.added = 1;
    expect_status(crew_submit_sized(pool, &newer.known, sizeof newer, NULL), CREW_INVALID);
    close_pool();
    expect_ended(&task, CREW_TASK_SUCCEEDED, 1);
}
