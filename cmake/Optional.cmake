# hotpath_optional(NAME "Debian packages" [MODULES pkg-config names...] [PROGRAM names...])
#
# Declares the switch HOTPATH_NAME (AUTO, ON or OFF) and sets HOTPATH_HAVE_NAME. The modules become
# the target PkgConfig::HOTPATH_DEP_NAME, and the program's path HOTPATH_NAME_PROGRAM.
# HOTPATH_MODULES_NAME and HOTPATH_PACKAGES_NAME keep the arguments for the install rules.
find_package(PkgConfig QUIET)

function(hotpath_optional name packages)
    cmake_parse_arguments(arg "" "" "MODULES;PROGRAM" ${ARGN})
    set(HOTPATH_${name} AUTO CACHE STRING "AUTO, ON or OFF; needs ${packages}")
    set(HOTPATH_HAVE_${name} FALSE CACHE INTERNAL "")
    set(HOTPATH_MODULES_${name} "${arg_MODULES}" CACHE INTERNAL "")
    set(HOTPATH_PACKAGES_${name} "${packages}" CACHE INTERNAL "")
    if(NOT HOTPATH_${name})
        return()
    endif()

    if(PKG_CONFIG_FOUND)
        pkg_check_modules(HOTPATH_DEP_${name} QUIET IMPORTED_TARGET GLOBAL ${arg_MODULES})
    endif()
    if(arg_PROGRAM)
        find_program(HOTPATH_${name}_PROGRAM NAMES ${arg_PROGRAM})
    endif()
    if(HOTPATH_DEP_${name}_FOUND AND (HOTPATH_${name}_PROGRAM OR NOT arg_PROGRAM))
        set(HOTPATH_HAVE_${name} TRUE CACHE INTERNAL "")
    elseif(HOTPATH_${name} STREQUAL "AUTO")
        message(STATUS "hotpath: building without ${name}, which needs pkg-config ${packages}")
    else()
        message(FATAL_ERROR "HOTPATH_${name} needs these packages: pkg-config ${packages}")
    endif()
endfunction()
