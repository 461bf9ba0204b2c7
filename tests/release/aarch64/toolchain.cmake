# For cross.sh, which sets HOTPATH_ARM_ROOT to the unpacked arm64 packages.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(headers $ENV{HOTPATH_ARM_ROOT}/usr/include)
set(CMAKE_C_FLAGS_INIT "-isystem ${headers} -isystem ${headers}/aarch64-linux-gnu")

set(libraries $ENV{HOTPATH_ARM_ROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH $ENV{HOTPATH_ARM_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} $ENV{HOTPATH_ARM_ROOT})
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
