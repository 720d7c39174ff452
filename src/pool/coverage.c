#include "pool/coverage.h"

void crew_summon_and_release(crew_engine *engine)
{
    engine->kind->summon(engine);
    crew_engine_release(engine);
}

bool crew_sees_work(const crew_engine *engine)
{
    crew_for_each_shard (shard, engine)
        if (crew_fifo_length(&shard->fifo) > 0)
            return !(crew_flags(engine) & CREW_GATE_SHUT);
    return false;
}

bool crew_has_more_slots_than(crew_engine *engine, size_t count)
{
    size_t seen = 0;
    crew_for_each_shard (shard, engine) {
        if (seen + crew_fifo_length(&shard->fifo) > count)
            return true;
        crew_await_unlock(&shard->lock);
        seen += crew_fifo_length(&shard->fifo);
        if (seen > count)
            return true;
    }
    return false;
}

/* Whoever else holds two shards takes them in this order or only tries for the second, so this
 * cannot deadlock. */
bool crew_has_slots_now(crew_engine *engine)
{
    bool has_slots = false;
    crew_for_each_shard (shard, engine)
        crew_lock(&shard->lock);
    crew_for_each_shard (shard, engine) {
        has_slots |= crew_fifo_length(&shard->fifo) > 0;
        crew_unlock(&shard->lock);
    }
    return has_slots;
}

void crew_cover(crew_engine *engine)
{
    if (crew_load(&engine->coverage, seq_cst) == 0 && crew_has_slots(engine))
        engine->kind->summon(engine);
}

void crew_set_reserve(crew_engine *engine, bool has_reserve)
{
    has_reserve = has_reserve && !(crew_flags(engine) & CREW_GATE_SHUT) && !engine->finishing;
    bool had_reserve = !(crew_load(&engine->coverage, relaxed) & CREW_NO_RESERVE);
    if (has_reserve && !had_reserve)
        crew_fetch_sub(&engine->coverage, CREW_NO_RESERVE, seq_cst);
    if (had_reserve && !has_reserve)
        crew_fetch_add(&engine->coverage, CREW_NO_RESERVE, seq_cst);
}
