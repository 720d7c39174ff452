#include "task/inputs.h"

#include "task/group.h"

crew_node *crew_next_input(crew_node *join, crew_inputs *inputs)
{
    crew_assert(crew_is_pending_join(join));
    const crew_join *self = crew_as_join(join);
    if (self->group) {
        if (!inputs->group) {
            crew_group_start_using(inputs->group = self->group);
            crew_cursor_init(&inputs->members, &self->group->lock, &self->group->members);
        }
        crew_node_unlock(join);
        crew_node *member = crew_cursor_next(&inputs->members);
        if (!member || !crew_group_has_emptied(self->group, self->emptyings))
            return member;
        crew_node_unlock(member); /* it came too late to be an input */
        return NULL;
    }
    crew_node *input = NULL;
    while (!input && inputs->next_edge < self->edge_count)
        input = self->edges[inputs->next_edge++].input;
    if (input)
        crew_node_lock(input);
    crew_node_unlock(join);
    return input;
}

void crew_rewind_inputs(crew_inputs *inputs)
{
    inputs->next_edge = 0;
    if (inputs->group)
        crew_cursor_rewind(&inputs->members);
}

void crew_close_inputs(crew_inputs *inputs)
{
    crew_rewind_inputs(inputs);
    if (inputs->group)
        crew_group_stop_using(inputs->group);
}

crew_node *crew_pick_input(const crew_node *join, unsigned turn)
{
    const crew_join *self = crew_as_join(join);
    crew_node *input = NULL;
    for (size_t i = 0; !input && i < self->edge_count; i++)
        input = self->edges[(turn + i) % self->edge_count].input;
    return input;
}
