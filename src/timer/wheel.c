#include "timer/wheel.h"

enum { NO_SLOT = -1 };

void crew_wheel_init(crew_wheel *wheel, crew_duration now)
{
    wheel->time = now;
    for (int level = 0; level < CREW_WHEEL_LEVELS; level++)
        wheel->occupied[level] = 0;
}

/* This stays true of an entry: a cascade moves the wheel's time, and all the entries it affects. */
static int slot_for(const crew_wheel *wheel, const crew_wheel_entry *entry)
{
    crew_duration deadline = crew_max(entry->deadline, wheel->time);
    int highest_difference = 63 - __builtin_clzll((uint64_t)(deadline ^ wheel->time) | 1);
    int level = highest_difference / CREW_WHEEL_DIGIT_BITS;
    int digit = (int)(deadline >> (level * CREW_WHEEL_DIGIT_BITS) & (CREW_WHEEL_SLOTS - 1));
    return level * CREW_WHEEL_SLOTS + digit;
}

static uint64_t slot_bit(int index)
{
    return UINT64_C(1) << (unsigned)index % CREW_WHEEL_SLOTS;
}

void crew_wheel_add(crew_wheel *wheel, crew_wheel_entry *entry)
{
    int index = slot_for(wheel, entry);
    uint64_t *occupied = &wheel->occupied[index / CREW_WHEEL_SLOTS];
    crew_wheel_slot *slot = &wheel->slots[index];
    crew_duration deadline = crew_max(entry->deadline, wheel->time);
    if (*occupied & slot_bit(index)) {
        slot->earliest = crew_min(slot->earliest, deadline);
        entry->previous = slot->last;
        slot->last->next = entry;
        slot->last = entry;
    } else {
        *occupied |= slot_bit(index);
        *slot = (crew_wheel_slot){entry, entry, deadline};
    }
}

void crew_wheel_remove(crew_wheel *wheel, crew_wheel_entry *entry)
{
    int index = slot_for(wheel, entry);
    crew_wheel_slot *slot = &wheel->slots[index];
    if (slot->first == slot->last) {
        wheel->occupied[index / CREW_WHEEL_SLOTS] &= ~slot_bit(index);
    } else if (entry == slot->first) {
        slot->first = entry->next;
    } else if (entry == slot->last) {
        slot->last = entry->previous;
    } else {
        entry->previous->next = entry->next;
        entry->next->previous = entry->previous;
    }
}

static int first_occupied_slot(const crew_wheel *wheel)
{
    for (int level = 0; level < CREW_WHEEL_LEVELS; level++)
        if (wheel->occupied[level])
            return level * CREW_WHEEL_SLOTS + __builtin_ctzll(wheel->occupied[level]);
    return NO_SLOT;
}

/* Every entry lands on a lower level, since the wheel's time now shares this digit with it. */
static void cascade_slot(crew_wheel *wheel, int index)
{
    const crew_wheel_slot *slot = &wheel->slots[index];
    wheel->time = slot->earliest;
    wheel->occupied[index / CREW_WHEEL_SLOTS] &= ~slot_bit(index);
    for (crew_wheel_entry *entry = slot->first, *next; entry; entry = next) {
        next = entry == slot->last ? NULL : entry->next;
        crew_wheel_add(wheel, entry);
    }
}

crew_wheel_entry *crew_wheel_first_due(crew_wheel *wheel, crew_duration now)
{
    for (;;) {
        int index = first_occupied_slot(wheel);
        if (index == NO_SLOT || wheel->slots[index].earliest > now)
            return NULL;
        const crew_wheel_slot *slot = &wheel->slots[index];
        if (index < CREW_WHEEL_SLOTS || (slot->first == slot->last && slot->first->deadline <= now))
            return slot->first;
        cascade_slot(wheel, index);
    }
}

crew_duration crew_wheel_next_check(const crew_wheel *wheel)
{
    int index = first_occupied_slot(wheel);
    return index == NO_SLOT ? CREW_FOREVER : wheel->slots[index].earliest;
}
