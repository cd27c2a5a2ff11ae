# The simulated driver, which `gcnkit exec` preloads.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /options.cpp$)
add_library(gcnkit_sim MODULE ${sources})
set_target_properties(gcnkit_sim PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(gcnkit_sim PRIVATE -O1)  # the time is spent in the engine
target_include_directories(gcnkit_sim PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gcnkit_sim PRIVATE gcnkit::runtime gcnkit_amd_headers fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gcnkit_sim PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:--wrap=__cxa_atexit LINKER:-z,defs)

# <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian installs under another name.
file(CONFIGURE OUTPUT include/drm/drm.h CONTENT "#include <${GCNKIT_LIBDRM_HEADERS}/drm.h>\n")
target_include_directories(gcnkit_sim SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
