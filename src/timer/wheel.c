#include "timer/wheel.h"

enum { NO_SLOT = -1 };

void crew_wheel_init(crew_wheel *wheel, crew_duration now)
{
    wheel->time = now;
    for (int level = 0; level < CREW_WHEEL_LEVELS; level++)
        wheel->occupied[level] = 0;
}

void crew_wheel_add(crew_wheel *wheel, crew_wheel_entry *entry)
{
    crew_duration deadline = crew_max(entry->deadline, wheel->time);
    int highest_difference = 63 - __builtin_clzll((uint64_t)(deadline ^ wheel->time) | 1);
    int level = highest_difference / CREW_WHEEL_DIGIT_BITS;
    int digit = (int)(deadline >> (level * CREW_WHEEL_DIGIT_BITS) & (CREW_WHEEL_SLOTS - 1));
    crew_wheel_slot *slot = &wheel->slots[level * CREW_WHEEL_SLOTS + digit];
    if (wheel->occupied[level] >> digit & 1) {
        slot->earliest = crew_min(slot->earliest, deadline);
    } else {
        wheel->occupied[level] |= UINT64_C(1) << digit;
        crew_list_init(&slot->entries);
        slot->earliest = deadline;
    }
    crew_list_append(&slot->entries, &entry->link);
}

static void mark_slot_empty(crew_wheel *wheel, ptrdiff_t index)
{
    wheel->occupied[index / CREW_WHEEL_SLOTS] &= ~(UINT64_C(1) << index % CREW_WHEEL_SLOTS);
}

void crew_wheel_remove(crew_wheel *wheel, crew_wheel_entry *entry)
{
    crew_link *next = entry->link.next;
    if (next == entry->link.previous) /* it is alone, so both are the head of its slot */
        mark_slot_empty(wheel, crew_container_of(next, crew_wheel_slot, entries) - wheel->slots);
    crew_list_remove(&entry->link);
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
    crew_wheel_slot *slot = &wheel->slots[index];
    wheel->time = slot->earliest;
    mark_slot_empty(wheel, index);
    for (crew_link *link = slot->entries.next, *next; link != &slot->entries; link = next) {
        next = link->next;
        crew_wheel_add(wheel, crew_container_of(link, crew_wheel_entry, link));
    }
}

crew_wheel_entry *crew_wheel_first_due(crew_wheel *wheel, crew_duration now)
{
    for (;;) {
        int index = first_occupied_slot(wheel);
        if (index == NO_SLOT || wheel->slots[index].earliest > now)
            return NULL;
        crew_link *entries = &wheel->slots[index].entries;
        crew_wheel_entry *first = crew_container_of(entries->next, crew_wheel_entry, link);
        if (index < CREW_WHEEL_SLOTS || (first->link.next == entries && first->deadline <= now))
            return first;
        cascade_slot(wheel, index);
    }
}

crew_duration crew_wheel_next_check(const crew_wheel *wheel)
{
    int index = first_occupied_slot(wheel);
    return index == NO_SLOT ? CREW_FOREVER : wheel->slots[index].earliest;
}
