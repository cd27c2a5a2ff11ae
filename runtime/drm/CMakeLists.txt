target_sources(gcnkit_runtime PRIVATE
  card.cpp commands.cpp device.cpp job_limits.cpp launcher.cpp library.cpp memory.cpp ring.cpp)
