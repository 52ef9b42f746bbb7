# The messages of Hadoop's protocols, compiled into the runtime.
set(yarn_messages ${CMAKE_CURRENT_BINARY_DIR}/yarn_messages)
file(MAKE_DIRECTORY ${yarn_messages})
add_custom_command(
  OUTPUT ${yarn_messages}/iskra_yarn.pb.cc ${yarn_messages}/iskra_yarn.pb.h
  COMMAND protobuf::protoc --cpp_out=${yarn_messages} iskra_yarn.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/src/deploy/yarn
  DEPENDS src/deploy/yarn/iskra_yarn.proto)
add_custom_target(iskra_yarn_messages DEPENDS ${yarn_messages}/iskra_yarn.pb.h)
add_dependencies(iskra_generated iskra_yarn_messages)
add_dependencies(iskra_runtime iskra_yarn_messages)

target_sources(iskra_runtime PRIVATE ${yarn_messages}/iskra_yarn.pb.cc)
set_source_files_properties(${yarn_messages}/iskra_yarn.pb.cc PROPERTIES
  COMPILE_OPTIONS -w SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(iskra_runtime SYSTEM PRIVATE ${yarn_messages})
target_link_libraries(iskra_runtime PRIVATE protobuf::libprotobuf-lite iskra_import::gsasl)
