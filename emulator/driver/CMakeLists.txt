# The simulated driver, which is part of libgcnkit.so.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(interpose|options).cpp$")
gcnkit_library(gcnkit_driver ${sources})
target_compile_options(gcnkit_driver PRIVATE -O1)  # the time is spent in the engine
target_link_libraries(gcnkit_driver PRIVATE gcnkit::runtime gcnkit_amd_headers)

# <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian installs under another name.
file(CONFIGURE OUTPUT include/drm/drm.h CONTENT "#include <${GCNKIT_LIBDRM_HEADERS}/drm.h>\n")
target_include_directories(gcnkit_driver SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)

# `gcnkit exec` preloads this module, which turns the C library's calls into those of the driver.
add_library(gcnkit_sim MODULE interpose.cpp)
set_target_properties(gcnkit_sim PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(gcnkit_sim PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gcnkit_sim SYSTEM PRIVATE $<TARGET_PROPERTY:gcnkit_driver,INCLUDE_DIRECTORIES>)
target_link_libraries(gcnkit_sim PRIVATE gcnkit_shared ${CMAKE_DL_LIBS})
target_link_options(gcnkit_sim PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,defs)
