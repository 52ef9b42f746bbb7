# Read by this build and by the installed package, since static libraries pass their links on.
# Each of the two defines iskra_find.
iskra_find(Threads)
iskra_find(Boost 1.81 COMPONENTS context)
iskra_find(OpenSSL 3)
iskra_find(EXPAT)
iskra_find(fmt)
iskra_find(spdlog)
iskra_find(ZLIB)
iskra_find(BZip2)
iskra_find(simdjson)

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
iskra_import(isal isa-l/igzip_lib.h isal)
iskra_import(lz4 lz4.h lz4)
iskra_import(xxhash xxhash.h xxhash)
iskra_import(zstd zstd.h zstd)

if(ISKRA_WITH_HTTP)
  iskra_find(CURL 7.85)
  iskra_import(yaml yaml-cpp/yaml.h yaml-cpp)
endif()
if(ISKRA_WITH_YARN)
  iskra_find(Protobuf 3)
  iskra_import(gsasl gsasl.h gsasl)
endif()
