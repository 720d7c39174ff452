add_subdirectory(support)

add_subdirectory(task)
add_subdirectory(pool)
add_subdirectory(timer)
add_subdirectory(guest)
add_subdirectory(compose)
add_subdirectory(stress)
add_subdirectory(admin)
