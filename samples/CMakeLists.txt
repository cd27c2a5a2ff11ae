add_subdirectory(wave)
