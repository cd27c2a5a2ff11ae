target_sources(gcnkit_runtime PRIVATE header.cpp npy.cpp)
