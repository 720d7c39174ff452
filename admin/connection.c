#include "connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

/* For the whole of each, so that a trickle of bytes gains nothing. */
#define TIME_TO_ASK CREW_SECOND
#define TIME_TO_READ (10 * CREW_SECOND)

static void enter(crew_connection *self, crew_phase phase, crew_duration time_allowed)
{
    self->phase = phase;
    self->deadline = crew_now() + time_allowed;
}

static void refuse(crew_connection *self, crew_verdict verdict, const char *message)
{
    self->reply.verdict = verdict;
    crew_text_print(&self->reply.body, "%s", message);
    enter(self, CREW_SENDING, TIME_TO_READ);
}

static void receive_request(crew_connection *self, crew_admin_access access)
{
    crew_text *request = &self->request;
    char bytes[CREW_LONGEST_REQUEST];
    ssize_t count = recv(self->socket, bytes, sizeof bytes - request->length, 0);
    if (count < 0 && errno != EAGAIN) {
        crew_connection_drop(self);
        return;
    }
    size_t received = count > 0 ? count : 0;
    const char *newline = memchr(bytes, '\n', received);
    crew_text_add(request, bytes, newline ? (size_t)(newline - bytes) : received);

    if (request->failed) {
        refuse(self, CREW_VERDICT_FAILED, crew_strerror(CREW_NO_MEMORY));
    } else if (newline || count == 0) {
        self->reply = crew_answer(request->bytes, request->length, access);
        if (self->reply.trace)
            enter(self, CREW_TRACING, self->reply.trace_for);
        else
            enter(self, CREW_SENDING, TIME_TO_READ);
    } else if (request->length == CREW_LONGEST_REQUEST) {
        refuse(self, CREW_VERDICT_INVALID, "the request is longer than 4096 bytes");
    } else if (crew_now() >= self->deadline) {
        refuse(self, CREW_VERDICT_INVALID, "the request did not arrive within a second");
    }
}

/* Returns whether there is more to send later. */
static bool send_reply(crew_connection *self)
{
    const crew_text *text = &self->reply.body;
    const char *body = text->failed ? crew_strerror(CREW_NO_MEMORY) : text->bytes;
    size_t length = text->failed ? strlen(body) : text->length;
    const char *verdict =
        crew_verdict_name(text->failed ? CREW_VERDICT_FAILED : self->reply.verdict);
    char head[CREW_LONGEST_REPLY_HEAD];
    size_t head_length = snprintf(head, sizeof head, "%s %zu\n", verdict, length);

    while (self->sent < head_length + length) {
        bool in_head = self->sent < head_length;
        ssize_t count =
            send(self->socket, in_head ? head + self->sent : body + (self->sent - head_length),
                 head_length + (in_head ? 0 : length) - self->sent, MSG_NOSIGNAL);
        if (count < 0)
            return errno == EAGAIN && crew_now() < self->deadline;
        self->sent += count;
    }
    return false;
}

void crew_connection_begin(crew_connection *connection, int socket, bool is_trusted)
{
    connection->socket = socket;
    if (is_trusted)
        enter(connection, CREW_RECEIVING, TIME_TO_ASK);
    else
        refuse(connection, CREW_VERDICT_DENIED, "only the process's own user and root may connect");
}

short crew_connection_events(const crew_connection *connection)
{
    /* While tracing, poll still reports a client that has gone. */
    return connection->phase == CREW_RECEIVING ? POLLIN
           : connection->phase == CREW_SENDING ? POLLOUT
                                               : 0;
}

void crew_connection_advance(crew_connection *connection, crew_admin_access access)
{
    if (connection->phase == CREW_RECEIVING) {
        receive_request(connection, access);
    } else if (connection->phase == CREW_TRACING && crew_now() < connection->deadline) {
        crew_connection_drop(connection);
    } else if (connection->phase == CREW_TRACING) {
        crew_end_trace(connection->reply.trace, &connection->reply.body);
        connection->reply.trace = NULL;
        enter(connection, CREW_SENDING, TIME_TO_READ);
    }
    if (connection->phase == CREW_SENDING && !send_reply(connection))
        crew_connection_drop(connection);
}

void crew_connection_drop(crew_connection *connection)
{
    if (connection->reply.trace)
        crew_end_trace(connection->reply.trace, NULL);
    crew_text_clear(&connection->request);
    crew_text_clear(&connection->reply.body);
    *connection = (crew_connection){0};
}
