# Read by this build and by the installed package, since static libraries pass their links on.
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS context iostreams program_options)
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(simdjson REQUIRED)

# For libraries that ship no CMake package.
function(iskra_import name header library)
  if(TARGET iskra_import::${name})
    return()
  endif()
  find_path(ISKRA_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(ISKRA_${name}_LIBRARY ${library} REQUIRED)
  add_library(iskra_import::${name} UNKNOWN IMPORTED)
  set_target_properties(iskra_import::${name} PROPERTIES
    IMPORTED_LOCATION "${ISKRA_${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${ISKRA_${name}_INCLUDE_DIR}")
endfunction()

iskra_import(caf caf/all.hpp caf_core)
iskra_import(csv csv.h csv)
iskra_import(lz4 lz4.h lz4)
iskra_import(xxhash xxhash.h xxhash)
iskra_import(zstd zstd.h zstd)
