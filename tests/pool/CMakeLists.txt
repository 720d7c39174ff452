crew_add_tests(pool_tests SOURCES
    admission.c backlog.c config.c death.c exhaustion.c fifo.c overflow.c pause.c posts.c sizing.c
    stopping.c workers.c)
