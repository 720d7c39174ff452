/** Tasks that are awaited or cancelled together. Part of <crew/crew.hpp>. */
#ifndef CREW_CPP_GROUP_HPP
#define CREW_CPP_GROUP_HPP

#include <crew/cpp/future.hpp>

namespace crew
{

namespace detail
{

/* Its members hold it, since one of them may be what destroys the group. */
struct group_state final : state {
    ~group_state() override
    {
        if (state *member = first_to_throw.load(std::memory_order_relaxed))
            release{}(member);
    }

    /* The first member to throw is kept, and reports its exception unless somebody receives it. */
    void note_ending(state &member, const crew_outcome &outcome) override
    {
        if (!member.thrown || outcome.ending == CREW_TASK_CANCELLED)
            return;
        state *none = nullptr;
        if (first_to_throw.compare_exchange_strong(none, &member))
            member.holders++;
        else
            member.mark_handled();
    }

    void report_first()
    {
        state *member = first_to_throw.load();
        if (member && !member->handled.exchange(true, std::memory_order_relaxed))
            report(member->thrown);
    }

    std::atomic<state *> first_to_throw{nullptr};
};

} // namespace detail

/** A scope for tasks on any executors. They end before it does, so they may use earlier locals.
 *
 * Any thread may add to it, its members included.
 */
class group
{
  public:
    group() : group(crew_group_config{})
    {
    }

    explicit group(const crew_group_config &config)
    {
        detail::check(crew_group_create_with(&config, &handle_), crew_group_config_problem, config);
    }

    group(const group &) = delete;
    group &operator=(const group &) = delete;

    /** Waits for the members, after cancelling them if an exception is leaving the scope.
     *
     * A member that destroys the group does not wait. It never throws: an exception that nobody has
     * received goes to on_unhandled_exception. It is not noexcept only because it may run a member,
     * which may end the thread.
     */
    ~group() noexcept(false)
    {
        std::unique_ptr<crew_group, void (*)(crew_group *)> owned(handle_, crew_group_release);
        if (std::uncaught_exceptions() > exceptions_at_start_)
            cancel();
        /* A member that ends the thread must not cut this wait short, even on glibc. */
        detail::guarded_call([&] { return crew_group_outlast(handle_); },
                             [&] {
                                 crew_group_outlast(owned.get());
                                 owned.reset();
                                 state_.reset();
                             });
    }

    /** executor::submit for a member. Its exception goes to both its future and the group. */
    template <class Function>
    [[nodiscard]] future<detail::result_t<Function>> submit(executor on, Function &&function,
                                                            options how = {})
    {
        how.task_.group = handle_;
        return on.start(std::forward<Function>(function), how, detail::hold(*state_));
    }

    /** The same with no future. */
    template <class Function> void post(executor on, Function &&function, const options &how = {})
    {
        static_cast<void>(submit(on, std::forward<Function>(function), how));
    }

    /** Waits for every member, and helps as crew_group_wait does.
     *
     * Rethrows the first exception of a member, and drops the rest. If there is none but a member
     * did not succeed, it throws task_error. Every later wait throws too.
     */
    void wait()
    {
        wait_within(CREW_FOREVER);
    }

    /** wait that returns false if the timeout passes first. */
    [[nodiscard]] bool wait_for(duration timeout)
    {
        return wait_within(timeout);
    }

    /** Cancels the members, those added later included, and asks running ones to stop. */
    void cancel()
    {
        crew_group_cancel(handle_);
    }

    crew_group *native_handle() const noexcept
    {
        return handle_;
    }

  private:
    bool wait_within(crew_duration timeout)
    {
        crew_outcome outcome;
        const auto wait_for_members = [&] { return crew_group_wait(handle_, timeout, &outcome); };
        /* The members may use this thread's stack. The group may be elsewhere, so it is kept. */
        const auto finish_waiting = [&] {
            if ((timeout == CREW_FOREVER ? crew_group_outlast(handle_) : wait_for_members()) ==
                CREW_OK)
                state_->report_first();
        };
        if (!detail::in_time(detail::unless_unwound(wait_for_members, finish_waiting)))
            return false;
        if (detail::state *member = state_->first_to_throw.load()) {
            member->mark_handled();
            std::rethrow_exception(member->thrown);
        }
        if (outcome.ending != CREW_TASK_SUCCEEDED)
            throw task_error(outcome.ending);
        return true;
    }

    detail::ref<detail::group_state> state_{new detail::group_state};
    crew_group *handle_ = nullptr;
    int exceptions_at_start_ = std::uncaught_exceptions();
};

} // namespace crew

#endif
