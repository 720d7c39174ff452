/* One client of the control socket. No call here blocks, and none closes the socket. */
#ifndef CREW_ADMIN_CONNECTION_H
#define CREW_ADMIN_CONNECTION_H

#include "request.h"

typedef enum crew_phase { CREW_FINISHED, CREW_RECEIVING, CREW_TRACING, CREW_SENDING } crew_phase;

/* Zero is a finished one. */
typedef struct crew_connection {
    crew_phase phase;
    int socket;
    crew_duration deadline; /* of the phase */
    crew_text request;
    crew_reply reply;
    size_t sent;
} crew_connection;

void crew_connection_begin(crew_connection *connection, int socket, bool is_trusted);

/* What to poll the socket for. */
short crew_connection_events(const crew_connection *connection);

/* Does what can be done now. Call it when poll has reported an event or the deadline has passed. */
void crew_connection_advance(crew_connection *connection, crew_admin_access access);

/* Finishes it in whatever phase it is. */
void crew_connection_drop(crew_connection *connection);

#endif
