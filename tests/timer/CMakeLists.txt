crew_add_tests(timer_tests SOURCES delay.c limits.c races.c series.c shutdown.c wheel.c)
