target_sources(gcnkit_runtime PRIVATE
  agent.cpp device.cpp executable.cpp health.cpp launcher.cpp library.cpp memory.cpp queue.cpp signal.cpp start.cpp)
