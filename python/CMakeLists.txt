# The package `gcnkit`. A build has it in build/python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/gcnkit)
nanobind_add_module(gcnkit_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN gcnkit)
gcnkit_folders(gcnkit_python src)
target_compile_definitions(gcnkit_python PRIVATE GCNKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gcnkit_python PRIVATE gcnkit_shared fmt::fmt)
set_target_properties(gcnkit_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gcnkit/*.py gcnkit/py.typed)
foreach(source IN LISTS sources)
  configure_file(${source} ${source} COPYONLY)
endforeach()
nanobind_add_stub(gcnkit_python_stub MODULE gcnkit._core OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS gcnkit_python)

if(SKBUILD)
  install(TARGETS gcnkit_python DESTINATION gcnkit)
  install(FILES ${package}/_core.pyi DESTINATION gcnkit)
  install(TARGETS gcnkit gcnkit-wave gcnkit_shared gcnkit_sim
    RUNTIME DESTINATION gcnkit/bin LIBRARY DESTINATION gcnkit/lib NAMELINK_SKIP)
  if(TARGET gcnkit_mpi)
    install(TARGETS gcnkit_mpi DESTINATION gcnkit/lib)
  endif()
endif()
