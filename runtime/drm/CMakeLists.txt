target_sources(gcnkit_runtime PRIVATE card.cpp commands.cpp copier.cpp device.cpp launcher.cpp memory.cpp ring.cpp)
