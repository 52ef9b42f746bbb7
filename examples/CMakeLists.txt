file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  iskra_add_program(${name} ${source})
  target_link_libraries(${name} PRIVATE iskra::iskra)
endforeach()

# The starter is a project of its own. Its sources are built here too, for the warnings and the linter.
foreach(name IN ITEMS main test)
  iskra_add_program(starter_${name} starter/${name}.cpp)
  target_link_libraries(starter_${name} PRIVATE iskra::iskra)
  target_compile_options(starter_${name} PRIVATE -O0)
endforeach()
