add_subdirectory(tally)
