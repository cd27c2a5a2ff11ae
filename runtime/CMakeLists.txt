gcnkit_library(gcnkit_runtime)
gcnkit_folders(gcnkit_runtime amd core drm npy rocr)
add_library(gcnkit::runtime ALIAS gcnkit_runtime)
target_include_directories(gcnkit_runtime PUBLIC include)
target_link_libraries(gcnkit_runtime PUBLIC gcnkit::asm PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Only the headers are needed to build: the libraries are loaded at run time.
find_path(GCNKIT_LIBDRM_HEADERS amdgpu.h PATH_SUFFIXES libdrm REQUIRED)
find_path(GCNKIT_ROCR_HEADERS hsa/hsa.h HINTS /opt/rocm/include REQUIRED)
find_path(GCNKIT_HSAKMT_HEADERS hsakmt.h HINTS /opt/rocm/include PATH_SUFFIXES hsakmt REQUIRED)

add_library(gcnkit_amd_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(gcnkit_amd_headers INTERFACE
  ${GCNKIT_LIBDRM_HEADERS} ${GCNKIT_ROCR_HEADERS} ${GCNKIT_HSAKMT_HEADERS})

target_link_libraries(gcnkit_runtime PRIVATE $<BUILD_INTERFACE:gcnkit_amd_headers>)
